// needs: compiler
// classpath: /usr/share/java/asm.jar
// vm: -Xbatch
// mode: -XX:BaselineThreshold=1 -XX:OptimizeThreshold=3 -XX:CompileOnly=Formula
import java.lang.management.ManagementFactory;
import java.util.function.DoubleUnaryOperator;
import org.objectweb.asm.*;

/** Short-lived formulas, each with floating-point constants of its own, leave no metadata behind. */
public class LiteralTurnover implements Opcodes {
    static final int CONSTANTS = 400;

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static DoubleUnaryOperator formula(int number) throws Exception {
        ClassWriter type = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.visit(V11, ACC_PUBLIC, "Formula", null, "java/lang/Object", new String[] {"java/util/function/DoubleUnaryOperator"});
        MethodVisitor code = type.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = type.visitMethod(ACC_PUBLIC, "applyAsDouble", "(D)D", null, null);
        code.visitVarInsn(DLOAD, 1);
        for (int term = 0; term < CONSTANTS; term++) {
            code.visitLdcInsn(number * CONSTANTS + term + 0.5);
            code.visitInsn(DADD);
        }
        code.visitInsn(DRETURN);
        code.visitMaxs(0, 0);
        return (DoubleUnaryOperator) new Loader().define(type.toByteArray()).getConstructor().newInstance();
    }

    static long metadataBytes() {
        var pools = ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().equals("Metaspace"));
        return pools.mapToLong(pool -> pool.getUsage().getUsed()).sum();
    }

    public static void main(String[] args) throws Exception {
        double sum = 0;
        long[] used = new long[8];
        for (int round = 0; round < used.length; round++) {
            for (int number = 25 * round; number < 25 * (round + 1); number++) {
                DoubleUnaryOperator formula = formula(number);
                for (int call = 0; call < 10; call++) {
                    sum += formula.applyAsDouble(call);
                }
            }
            System.gc();
            used[round] = metadataBytes();
        }
        System.out.println(sum + ", levels off: " + (used[7] - used[1] < 200_000));
    }
}
