// classpath: /usr/share/java/asm.jar
// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=2
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=256 -XX:CompileOnly=Old*
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.objectweb.asm.*;

/** Before version 53, any method of a class may assign its final fields. */
public class OldFinals implements Opcodes {
    static final String[] INTERFACES = {"java/util/function/Supplier", "java/util/function/Consumer"};

    /** `accept` and `get` write and read a final field: a static one, or that of an instance in a static final. */
    static byte[] holder(String name, boolean isStatic, boolean isInt) {
        String descriptor = isInt ? "I" : "Ljava/lang/Object;";
        ClassWriter type = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.visit(V1_8, ACC_PUBLIC, name, null, "java/lang/Object", INTERFACES);
        type.visitField(ACC_FINAL | (isStatic ? ACC_STATIC : 0), "value", descriptor, null, null);
        type.visitField(ACC_FINAL | ACC_STATIC, "only", "Ljava/lang/Object;", null, null);
        MethodVisitor code = type.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        end(code, RETURN);
        code = type.visitMethod(ACC_STATIC, "<clinit>", "()V", null, null);
        code.visitTypeInsn(NEW, name);
        code.visitInsn(DUP);
        code.visitMethodInsn(INVOKESPECIAL, name, "<init>", "()V", false);
        code.visitFieldInsn(PUTSTATIC, name, "only", "Ljava/lang/Object;");
        end(code, RETURN);
        for (boolean writes : new boolean[] {false, true}) {
            code = type.visitMethod(ACC_PUBLIC, writes ? "accept" : "get", writes ? "(Ljava/lang/Object;)V" : "()Ljava/lang/Object;", null, null);
            if (!isStatic) {
                code.visitFieldInsn(GETSTATIC, name, "only", "Ljava/lang/Object;");
                code.visitTypeInsn(CHECKCAST, name);
            }
            if (writes) {
                code.visitVarInsn(ALOAD, 1);
                if (isInt) {
                    code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Object", "hashCode", "()I", false);
                }
                code.visitFieldInsn(isStatic ? PUTSTATIC : PUTFIELD, name, "value", descriptor);
            } else {
                code.visitFieldInsn(isStatic ? GETSTATIC : GETFIELD, name, "value", descriptor);
                if (isInt) {
                    code.visitMethodInsn(INVOKESTATIC, "java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;", false);
                }
            }
            end(code, writes ? RETURN : ARETURN);
        }
        return type.toByteArray();
    }

    static void end(MethodVisitor code, int opcode) {
        code.visitInsn(opcode);
        code.visitMaxs(0, 0);
    }

    @SuppressWarnings("unchecked")
    static void check(String name, boolean isStatic, boolean isInt) throws Exception {
        Class<?> type = MethodHandles.lookup().defineHiddenClass(holder(name, isStatic, isInt), true).lookupClass();
        Object holder = type.getConstructor().newInstance();
        int stale = 0;
        for (int round = 0; round < 5000; round++) {
            ((Consumer<Object>) holder).accept(round);
            stale += ((Supplier<Object>) holder).get().equals(round) ? 0 : 1;
        }
        System.out.println(name + ": " + stale + " stale");
    }

    public static void main(String[] args) throws Exception {
        check("OldStaticInt", true, true);
        check("OldStaticObject", true, false);
        check("OldInstanceInt", false, true);
        check("OldInstanceObject", false, false);
    }
}
