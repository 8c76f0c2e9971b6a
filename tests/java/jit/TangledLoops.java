// classpath: /usr/share/java/asm.jar
// mode: -Xbatch -XX:+VerifyIR -XX:BaselineThreshold=2 -XX:OptimizeThreshold=50 -XX:CompileOnly=Tangle*
// mode: -Xbatch -XX:+VerifyIR -XX:BaselineThreshold=2 -XX:OptimizeThreshold=20 -XX:ReoptimizeThreshold=0 -XX:StressDeopt=499 -XX:CompileOnly=Tangle*
import java.lang.invoke.MethodHandles;
import java.util.Random;
import java.util.function.IntBinaryOperator;
import org.objectweb.asm.*;

/** Blocks that jump to each other at random, so that loops have several entries, some of them through handlers. */
public class TangledLoops implements Opcodes {
    static final RuntimeException JUMP = new RuntimeException(null, null, false, false) {};
    static final int VALUE = 0, FUEL = 1, SUM = 2, BOX = 4;

    static void mayThrow(int value) {
        if ((value & 48) == 0) {
            throw JUMP;
        }
    }

    static void block(MethodVisitor code, Random random, Label[] blocks, int number, int reach, Label done) {
        Label next = blocks[(number + 1) % blocks.length];
        Label other = blocks[Math.floorMod(number + random.nextInt(2 * reach + 1) - reach, blocks.length)];
        code.visitLabel(blocks[number]);
        code.visitIincInsn(FUEL, -1);
        code.visitVarInsn(ILOAD, FUEL);
        code.visitJumpInsn(IFLT, done);
        code.visitVarInsn(ILOAD, VALUE);
        code.visitLdcInsn(random.nextInt() | 1);
        code.visitInsn(IMUL);
        code.visitLdcInsn(random.nextInt());
        code.visitInsn(IADD);
        code.visitIntInsn(BIPUSH, 7);
        code.visitMethodInsn(INVOKESTATIC, "java/lang/Integer", "rotateLeft", "(II)I", false);
        code.visitVarInsn(ISTORE, VALUE);
        switch (random.nextInt(5)) {
            case 0 -> {
                code.visitVarInsn(LLOAD, SUM);
                code.visitVarInsn(ILOAD, VALUE);
                code.visitInsn(I2L);
                code.visitInsn(LADD);
                code.visitVarInsn(LSTORE, SUM);
            }
            case 1 -> newBox(code);
            case 2 -> {
                Label start = new Label(), end = new Label(), handler = new Label();
                code.visitTryCatchBlock(start, end, handler, "java/lang/RuntimeException");
                code.visitLabel(start);
                code.visitVarInsn(ILOAD, VALUE);
                code.visitMethodInsn(INVOKESTATIC, "TangledLoops", "mayThrow", "(I)V", false);
                code.visitLabel(end);
                code.visitJumpInsn(GOTO, next);
                code.visitLabel(handler);
                code.visitInsn(POP);
                code.visitJumpInsn(GOTO, other);
                return;
            }
            default -> {}
        }
        code.visitVarInsn(ILOAD, VALUE);
        code.visitJumpInsn(IFLT, other);
        code.visitJumpInsn(GOTO, next);
    }

    static void newBox(MethodVisitor code) {
        code.visitInsn(ICONST_1);
        code.visitIntInsn(NEWARRAY, T_INT);
        code.visitInsn(DUP);
        code.visitVarInsn(ASTORE, BOX);
        code.visitInsn(ICONST_0);
        code.visitVarInsn(ILOAD, VALUE);
        code.visitInsn(IASTORE);
    }

    /** Like a coroutine, it starts with a switch that leads into the middle of its loops. */
    static IntBinaryOperator tangle(int seed, int size, int reach) throws Exception {
        String name = "Tangle" + seed;
        ClassWriter type = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
        type.visit(V11, ACC_PUBLIC, name, null, "java/lang/Object", new String[] {"java/util/function/IntBinaryOperator"});
        MethodVisitor code = type.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = type.visitMethod(ACC_PUBLIC, "applyAsInt", "(II)I", null, null);
        code.visitVarInsn(ILOAD, 1);
        code.visitVarInsn(ILOAD, 2);
        code.visitMethodInsn(INVOKESTATIC, name, "resume", "(II)I", false);
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);

        code = type.visitMethod(ACC_STATIC, "resume", "(II)I", null, null);
        Random random = new Random(seed);
        Label[] blocks = new Label[size];
        java.util.Arrays.setAll(blocks, number -> new Label());
        Label done = new Label();
        code.visitInsn(LCONST_0);
        code.visitVarInsn(LSTORE, SUM);
        newBox(code);
        code.visitVarInsn(ILOAD, VALUE);
        code.visitInsn(ICONST_3);
        code.visitInsn(IAND);
        code.visitTableSwitchInsn(1, 3, blocks[0], blocks[random.nextInt(size)], blocks[size / 2], blocks[size - 1]);
        for (int number = 0; number < size; number++) {
            block(code, random, blocks, number, reach, done);
        }
        code.visitLabel(done);
        code.visitVarInsn(ALOAD, BOX);
        code.visitInsn(ICONST_0);
        code.visitInsn(IALOAD);
        code.visitVarInsn(LLOAD, SUM);
        code.visitMethodInsn(INVOKESTATIC, "java/lang/Long", "hashCode", "(J)I", false);
        code.visitInsn(IADD);
        code.visitVarInsn(ILOAD, VALUE);
        code.visitInsn(IXOR);
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
        return (IntBinaryOperator) MethodHandles.lookup().defineClass(type.toByteArray()).getConstructor().newInstance();
    }

    public static void main(String[] args) throws Exception {
        for (int seed = 0; seed < 24; seed++) {
            // The last are too entangled to be optimized.
            IntBinaryOperator tangle = seed < 22 ? tangle(seed, 2 + seed % 9, 1 + seed % 4) : tangle(seed, 60, 30);
            int taken = tangle.applyAsInt(seed, 40_000), called = 0;
            for (int call = 0; call < 3000; call++) {
                called = 31 * called + tangle.applyAsInt(call, call % 13);
            }
            System.out.println(seed + ": " + taken + " " + called);
        }
    }
}
