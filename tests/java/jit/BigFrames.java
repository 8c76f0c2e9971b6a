// classpath: /usr/share/java/asm.jar
// vm: -Xss1m -XX:MaxJavaStackTraceDepth=8
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=256 -XX:CompileOnly=Wide*,BigFrames
import java.lang.invoke.MethodHandles;
import java.util.function.IntUnaryOperator;
import org.objectweb.asm.*;

/** Small optimized frames stand for huge interpreter frames, and are deoptimized at the very end of the stack. */
public class BigFrames implements Opcodes {
    static IntUnaryOperator subject;
    static int result;

    /** A chain of methods with that many locals each. The last takes a rare path for a negative argument. */
    static IntUnaryOperator chain(String name, int methods, int locals) throws Exception {
        ClassWriter type = new ClassWriter(0);
        type.visit(V1_5, ACC_PUBLIC, name, null, "java/lang/Object", new String[] {"java/util/function/IntUnaryOperator"});
        MethodVisitor code = type.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(1, 1);
        for (int level = 0; level <= methods; level++) {
            code = type.visitMethod(ACC_PUBLIC | ACC_FINAL, level == 0 ? "applyAsInt" : "m" + level, "(I)I", null, null);
            if (level < methods) {
                code.visitVarInsn(ALOAD, 0);
                code.visitVarInsn(ILOAD, 1);
                code.visitMethodInsn(INVOKEVIRTUAL, name, "m" + (level + 1), "(I)I", false);
            } else {
                Label usual = new Label();
                code.visitVarInsn(ILOAD, 1);
                code.visitJumpInsn(IFGE, usual);
                code.visitIntInsn(BIPUSH, 7);
                code.visitInsn(IRETURN);
                code.visitLabel(usual);
                code.visitInsn(ICONST_1);
            }
            code.visitInsn(IRETURN);
            code.visitMaxs(2, level == 0 ? 2 : locals);
        }
        return (IntUnaryOperator) MethodHandles.lookup().defineClass(type.toByteArray()).getConstructor().newInstance();
    }

    static void descend(int levels) {
        int argument = 1;
        if (levels > 0) {
            try {
                descend(levels - 1);
                return;
            } catch (StackOverflowError overflow) {
                argument = -1;
            }
        }
        result = subject.applyAsInt(argument);
    }

    static void check(String name, int methods, int locals) throws Exception {
        subject = chain(name, methods, locals);
        for (int round = 0; round < 3000; round++) {
            descend(1);
        }
        descend(Integer.MAX_VALUE);
        System.out.println(name + " gave " + result);
    }

    public static void main(String[] args) throws Exception {
        check("WideOne", 1, 40_000);
        check("WideMany", 40, 250);
    }
}
