// classpath: /usr/share/java/asm.jar
// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=1
// mode: -Xbatch -XX:+VerifyIR -XX:BaselineThreshold=2 -XX:OptimizeThreshold=50 -XX:CompileOnly=Spinner*,HandlerLoops
import java.lang.invoke.MethodHandles;
import java.util.function.BiConsumer;
import org.objectweb.asm.*;

/** Loops that javac never writes must let the world be stopped too. Each spins until a collection is over. */
public class HandlerLoops implements Opcodes {
    static final RuntimeException AGAIN = new RuntimeException(null, null, false, false) {};
    static volatile int rounds;
    static volatile boolean isSpinning;
    static int defined;

    static void fail() {
        throw AGAIN;
    }

    static void loadAgain(MethodVisitor code) {
        code.visitFieldInsn(GETSTATIC, "HandlerLoops", "AGAIN", "Ljava/lang/RuntimeException;");
    }

    /** `run` calls `spin`, which counts `rounds` down unless that is negative. `close` gets the loop's first label. */
    static Runnable spinner(boolean isHandler, BiConsumer<MethodVisitor, Label> close) throws Exception {
        String name = "Spinner" + defined++;
        ClassWriter type = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
        type.visit(V11, ACC_PUBLIC, name, null, "java/lang/Object", new String[] {"java/lang/Runnable"});
        MethodVisitor code = type.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = type.visitMethod(ACC_PUBLIC, "run", "()V", null, null);
        code.visitMethodInsn(INVOKESTATIC, name, "spin", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);

        code = type.visitMethod(ACC_STATIC, "spin", "()V", null, null);
        Label top = new Label(), closing = new Label(), done = new Label();
        if (isHandler) {
            code.visitTryCatchBlock(top, done, top, "java/lang/RuntimeException");
            loadAgain(code);
        }
        code.visitLabel(top);
        if (isHandler) {
            code.visitVarInsn(ASTORE, 0);
        }
        code.visitInsn(ICONST_1);
        code.visitFieldInsn(PUTSTATIC, "HandlerLoops", "isSpinning", "Z");
        code.visitFieldInsn(GETSTATIC, "HandlerLoops", "rounds", "I");
        code.visitInsn(DUP);
        code.visitVarInsn(ISTORE, 1);
        code.visitJumpInsn(IFEQ, done);
        code.visitVarInsn(ILOAD, 1);
        code.visitJumpInsn(IFLT, closing);
        code.visitIincInsn(1, -1);
        code.visitVarInsn(ILOAD, 1);
        code.visitFieldInsn(PUTSTATIC, "HandlerLoops", "rounds", "I");
        code.visitLabel(closing);
        close.accept(code, top);
        code.visitLabel(done);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        return (Runnable) MethodHandles.lookup().defineClass(type.toByteArray()).getConstructor().newInstance();
    }

    static void check(String name, boolean isHandler, BiConsumer<MethodVisitor, Label> close) throws Exception {
        Runnable spinner = spinner(isHandler, close);
        for (int warming : new int[] {0, 400}) {
            for (int call = 0; call < warming; call++) {
                rounds = 3;
                // Now and then the loop is endless for a moment, so that its profile has seen that.
                if (call % 200 == 5) {
                    interrupt(spinner, () -> {});
                } else {
                    spinner.run();
                }
            }
            interrupt(spinner, System::gc);
        }
        System.out.println(name + " was stopped");
    }

    static void interrupt(Runnable spinner, Runnable meanwhile) throws InterruptedException {
        rounds = -1;
        isSpinning = false;
        Thread thread = new Thread(spinner);
        thread.start();
        while (!isSpinning) {
            Thread.sleep(1);
        }
        meanwhile.run();
        rounds = 0;
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        check("a throw", true, (code, top) -> {
            code.visitVarInsn(ALOAD, 0);
            code.visitInsn(ATHROW);
        });
        check("a callee's throw", true, (code, top) -> code.visitMethodInsn(INVOKESTATIC, "HandlerLoops", "fail", "()V", false));
        check("a division", true, (code, top) -> {
            for (int opcode : new int[] {ICONST_1, ICONST_0, IDIV, POP}) {
                code.visitInsn(opcode);
            }
        });
        check("a null", true, (code, top) -> {
            code.visitInsn(ACONST_NULL);
            code.visitInsn(ATHROW);
        });
        check("a table switch", false, (code, top) -> {
            code.visitVarInsn(ILOAD, 1);
            code.visitTableSwitchInsn(-1, 5, top, top, top, top, top, top, top, top);
        });
        check("a lookup switch", false, (code, top) -> {
            code.visitVarInsn(ILOAD, 1);
            code.visitLookupSwitchInsn(top, new int[] {-1, 900}, new Label[] {top, top});
        });
    }
}
