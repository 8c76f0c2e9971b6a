// agent: native
// javac: -g
// vm: -Xmn3m
// mode: -XX:+VerifyHeap
// mode: -XX:+VerifyHeap -Xcomp -XX:CompileOnly=SettledRoots*
// mode: -XX:+VerifyHeap -Xcomp -XX:TieredStopAtLevel=1
import java.util.concurrent.Semaphore;

/** Native code puts new objects where young collections have stopped looking. */
public class SettledRoots {
    static final Semaphore GATE = new Semaphore(0);
    static volatile Object garbage;

    static native void suspend(Thread thread, boolean suspends);

    static native void replaceHeld(Thread thread, int depth, Object replacement);

    static native void stop(Thread thread, Throwable exception);

    /** Uses the places of two settled local references again, and prints what they hold after a collection. */
    static native void reuseLocalReferences();

    static void collectYoung() {
        for (int i = 0; i < 600; i++) garbage = new byte[8 << 10];
    }

    static void settle() {
        System.gc();
        collectYoung();
    }

    static void hold(Object held, int depth) {
        if (depth > 0) hold(null, depth - 1); else GATE.acquireUninterruptibly();
        if (held != null) System.out.println(held + " at " + depth);
    }

    static Thread startAndSettle(Runnable body) throws InterruptedException {
        Thread thread = new Thread(body);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
        suspend(thread, true);
        settle();
        return thread;
    }

    static void finish(Thread thread) throws InterruptedException {
        collectYoung();
        collectYoung();
        suspend(thread, false);
        GATE.release();
        thread.join();
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread holder = startAndSettle(() -> hold(null, 200));
        replaceHeld(holder, 150, new StringBuilder("written"));
        finish(holder);

        Thread sleeper = startAndSettle(() -> {
            try {
                Thread.sleep(Long.MAX_VALUE);
            } catch (InterruptedException | IllegalStateException e) {
                System.out.println(e.getMessage());
            }
        });
        stop(sleeper, new IllegalStateException("stopped"));
        finish(sleeper);

        reuseLocalReferences();
    }
}
