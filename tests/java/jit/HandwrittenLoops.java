// classpath: /usr/share/java/asm.jar
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=100 -XX:CompileOnly=Written*
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=100 -XX:ReoptimizeThreshold=0 -XX:StressDeopt=499 -XX:CompileOnly=Written*
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.function.Consumer;
import org.objectweb.asm.*;

/** Loops that verify, but that javac does not make. Each is in a method `run(Object[] monitors, int rounds)`. */
public class HandwrittenLoops implements Opcodes {
    static final int MONITORS = 0, ROUNDS = 1, HELD = 2;
    static final Object[] LOCALS = {"[Ljava/lang/Object;", INTEGER};

    /** Goes on to `done` when the rounds are used up. */
    static void countDown(MethodVisitor code, Label done) {
        code.visitIincInsn(ROUNDS, -1);
        code.visitVarInsn(ILOAD, ROUNDS);
        code.visitJumpInsn(IFLT, done);
    }

    static void loop(MethodVisitor code, Runnable body) {
        Label header = new Label(), done = new Label();
        code.visitLabel(header);
        countDown(code, done);
        body.run();
        code.visitJumpInsn(GOTO, header);
        code.visitLabel(done);
    }

    /** One of the first four, by the round. */
    static void pushMonitor(MethodVisitor code) {
        code.visitVarInsn(ALOAD, MONITORS);
        code.visitVarInsn(ILOAD, ROUNDS);
        code.visitInsn(ICONST_3);
        code.visitInsn(IAND);
        code.visitInsn(AALOAD);
    }

    static void pushNewObject(MethodVisitor code) {
        code.visitInsn(ICONST_1);
        code.visitIntInsn(NEWARRAY, T_INT);
    }

    static void lock(MethodVisitor code, int local) {
        code.visitInsn(DUP);
        code.visitVarInsn(ASTORE, local);
        code.visitInsn(MONITORENTER);
    }

    static void unlock(MethodVisitor code, int local) {
        code.visitVarInsn(ALOAD, local);
        code.visitInsn(MONITOREXIT);
    }

    static void changesItsLock(MethodVisitor code) {
        pushMonitor(code);
        lock(code, HELD);
        loop(code, () -> {
            unlock(code, HELD);
            pushMonitor(code);
            lock(code, HELD);
        });
        unlock(code, HELD);
    }

    static void changesWhatIsNested(MethodVisitor code) {
        code.visitVarInsn(ALOAD, MONITORS);
        lock(code, HELD + 1);
        code.visitVarInsn(ALOAD, MONITORS);
        lock(code, HELD);
        loop(code, () -> {
            unlock(code, HELD);
            pushMonitor(code);
            lock(code, HELD);
        });
        unlock(code, HELD);
        unlock(code, HELD + 1);
    }

    static void mergesTwoLocks(MethodVisitor code) {
        loop(code, () -> {
            Label other = new Label(), merge = new Label();
            code.visitVarInsn(ILOAD, ROUNDS);
            code.visitInsn(ICONST_1);
            code.visitInsn(IAND);
            code.visitJumpInsn(IFEQ, other);
            pushMonitor(code);
            lock(code, HELD);
            code.visitJumpInsn(GOTO, merge);
            code.visitLabel(other);
            pushNewObject(code);
            lock(code, HELD);
            code.visitLabel(merge);
            code.visitVarInsn(ALOAD, HELD);
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Object", "notify", "()V", false);
            unlock(code, HELD);
        });
    }

    /** There are more than the optimizer tracks, and the loop enters one of them again. */
    static void holdsManyLocks(MethodVisitor code) {
        for (int number = 0; number < 33; number++) {
            code.visitVarInsn(ALOAD, MONITORS);
            code.visitIntInsn(BIPUSH, number);
            code.visitInsn(AALOAD);
            lock(code, HELD + number);
        }
        loop(code, () -> {
            for (int number = 0; number < 2; number++) {
                code.visitVarInsn(ALOAD, MONITORS);
                code.visitInsn(MONITORENTER);
            }
            unlock(code, MONITORS);
            unlock(code, MONITORS);
        });
        for (int number = 32; number >= 0; number--) {
            unlock(code, HELD + number);
        }
    }

    /** The method is synchronized. Its loop holds nothing, and tries to leave a monitor all the same. */
    static void leavesTheMethodsMonitor(MethodVisitor code, String owner) {
        code.visitLdcInsn(Type.getObjectType(owner));
        code.visitInsn(MONITOREXIT);
        loop(code, () -> {
            Label start = new Label(), handler = new Label();
            code.visitTryCatchBlock(start, handler, handler, "java/lang/IllegalMonitorStateException");
            code.visitLabel(start);
            unlock(code, MONITORS);
            code.visitInsn(ACONST_NULL);
            code.visitLabel(handler);
            code.visitInsn(POP);
        });
        code.visitLdcInsn(Type.getObjectType(owner));
        code.visitInsn(MONITORENTER);
    }

    /** The operand that lies on the stack at the header is of no use, since a handler has put another type in its place. */
    static void changesTheTypeOfAnOperand(MethodVisitor code, int first, int later) {
        Label header = new Label(), start = new Label(), end = new Label(), handler = new Label(), done = new Label();
        code.visitTryCatchBlock(start, end, handler, null);
        code.visitInsn(first);
        code.visitLabel(header);
        code.visitFrame(F_FULL, 2, LOCALS, 1, new Object[] {TOP});
        countDown(code, done);
        code.visitLabel(start);
        code.visitFieldInsn(GETSTATIC, "HandwrittenLoops", "JUMP", "Ljava/lang/Throwable;");
        code.visitInsn(ATHROW);
        code.visitLabel(end);
        code.visitLabel(handler);
        code.visitFrame(F_FULL, 2, LOCALS, 1, new Object[] {"java/lang/Throwable"});
        code.visitInsn(POP);
        code.visitInsn(later);
        code.visitJumpInsn(GOTO, header);
        code.visitLabel(done);
        code.visitFrame(F_FULL, 2, LOCALS, 1, new Object[] {TOP});
    }

    static final Throwable JUMP = new Throwable();

    static void run(String name, int access, int computed, Consumer<MethodVisitor> body) throws Exception {
        ClassWriter type = new ClassWriter(computed);
        type.visit(V11, ACC_PUBLIC, "Written" + name, null, "java/lang/Object", null);
        MethodVisitor code = type.visitMethod(ACC_PUBLIC | ACC_STATIC | access, "run", "([Ljava/lang/Object;I)I", null, null);
        body.accept(code);
        code.visitVarInsn(ILOAD, ROUNDS);
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
        Method method = MethodHandles.lookup().defineClass(type.toByteArray()).getMethod("run", Object[].class, int.class);
        Object[] monitors = new Object[33];
        Arrays.setAll(monitors, number -> new Object());
        int sum = (int) method.invoke(null, monitors, 20_000);
        for (int call = 0; call < 3000; call++) {
            sum += (int) method.invoke(null, monitors, call % 7);
        }
        boolean holdsAny = Thread.holdsLock(monitors) || Arrays.stream(monitors).anyMatch(Thread::holdsLock);
        System.out.println(name + ": " + sum + " " + holdsAny);
    }

    public static void main(String[] args) throws Exception {
        int frames = ClassWriter.COMPUTE_FRAMES, sizes = ClassWriter.COMPUTE_MAXS;
        run("ChangesItsLock", 0, frames, HandwrittenLoops::changesItsLock);
        run("ChangesWhatIsNested", 0, frames, HandwrittenLoops::changesWhatIsNested);
        run("MergesTwoLocks", 0, frames, HandwrittenLoops::mergesTwoLocks);
        run("HoldsManyLocks", 0, frames, HandwrittenLoops::holdsManyLocks);
        run("LeavesItsMonitor", ACC_SYNCHRONIZED, frames, code -> leavesTheMethodsMonitor(code, "WrittenLeavesItsMonitor"));
        run("ReferenceToInt", 0, sizes, code -> changesTheTypeOfAnOperand(code, ACONST_NULL, ICONST_5));
        run("IntToFloat", 0, sizes, code -> changesTheTypeOfAnOperand(code, ICONST_5, FCONST_2));
    }
}
