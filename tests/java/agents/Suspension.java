// jdk: 8
// agent: native
// mode: -Xcomp
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/** A suspended thread does nothing more, wherever it was, takes no lock, and can be stopped. */
public class Suspension {
    static final int SUSPENDED = 0x100000, IN_NATIVE = 0x400000;

    static native int state(Thread thread);
    static native int suspend(Thread thread);
    static native int resume(Thread thread);
    static native String suspendEach(Object[] threads, boolean suspends);
    static native int stop(Thread thread, Throwable exception);
    static native int interrupt(Thread thread);
    static native void awaitGate(boolean callsBack);
    static native void openGate();
    static native void enterRaw();
    static native void exitRaw();
    static native int waitRaw();

    static volatile long progress;
    static volatile boolean isOver;
    static volatile Object garbage;

    interface Body {
        void run() throws InterruptedException;
    }

    static void advance() {
        progress++;
    }

    static Thread start(Body body, int state) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
                advance();
            } catch (InterruptedException | IllegalStateException thrown) {
                System.out.println("  caught " + thrown.getClass());
            }
        });
        thread.start();
        await(thread, state);
        return thread;
    }

    static void await(Thread thread, int state) {
        while (state(thread) != state) Thread.yield();
    }

    /** Takes away what the thread waits for while it is suspended. */
    static void holdBack(String name, Thread thread, Body release) throws InterruptedException {
        long before = progress;
        System.out.print(name + ": " + suspend(thread) + " " + Integer.toHexString(state(thread)));
        release.run();
        Thread.sleep(20);
        System.gc();
        System.out.println(", still " + (progress == before) + ", " + resume(thread));
        thread.join();
        System.out.println("  went on " + (progress > before));
    }

    static void stopIn(String name, Thread thread, boolean suspends) throws InterruptedException {
        System.out.println("stop " + name);
        if (suspends) suspend(thread);
        if (stop(thread, new IllegalStateException()) != 0) System.out.println("refused");
        if (suspends) resume(thread);
        thread.join();
    }

    public static void main(String[] arguments) throws Exception {
        Thread busy = start(() -> { while (!isOver) { garbage = new int[2000]; progress++; } }, 5);
        int moves = 0;
        for (int round = 0; round < 100; round++) {
            suspend(busy);
            long before = progress;
            for (int i = 0; i < 200; i++) garbage = new int[2000];
            Thread.yield();
            if (progress != before) moves++;
            resume(busy);
            while (progress == before) Thread.yield();
        }
        System.out.println(moves + " moves; " + resume(busy) + " " + suspend(busy) + " " + suspend(busy));
        System.out.println(ManagementFactory.getThreadMXBean().getThreadInfo(busy.getId()).isSuspended());
        Object[] list = {busy, "no thread", busy};
        System.out.println(suspendEach(list, true) + "/" + suspendEach(list, false));
        isOver = true;
        busy.join();

        Object lock = new Object();
        Thread parked = start(LockSupport::park, 0x291);
        holdBack("parked", parked, () -> LockSupport.unpark(parked));
        holdBack("native", start(() -> awaitGate(false), IN_NATIVE | 5), Suspension::openGate);
        holdBack("calling back", start(() -> awaitGate(true), IN_NATIVE | 5), Suspension::openGate);
        holdBack("waiting", start(() -> { synchronized (lock) { lock.wait(); advance(); } }, 0x191), () -> {
            synchronized (lock) { lock.notify(); }
            Thread.sleep(20);
            synchronized (lock) { System.out.print(", free"); }
        });

        Thread[] entrants = new Thread[3];
        synchronized (lock) {
            for (int i = 0; i < 3; i++) entrants[i] = start(() -> { synchronized (lock) { advance(); } }, 0x401);
            suspend(entrants[0]);
            suspend(entrants[2]);
        }
        entrants[1].join();
        System.out.println("passed over: " + Integer.toHexString(state(entrants[0])) + " " + resume(entrants[0]) + " " + resume(entrants[2]));
        for (Thread entrant : entrants) entrant.join();

        enterRaw();
        Thread raw = start(() -> { enterRaw(); exitRaw(); }, 5);
        suspend(raw);
        exitRaw();
        Thread.sleep(20);
        enterRaw();
        exitRaw();
        System.out.println("raw monitor: " + resume(raw));
        raw.join();
        Thread waiter = start(() -> System.out.println("raw wait: " + waitRaw() + " " + Thread.interrupted()), 5);
        interrupt(waiter);
        waiter.join();

        Thread self = start(() -> System.out.println("suspended itself: " + suspend(null)), SUSPENDED | 5);
        resume(self);
        self.join();

        stopIn("sleeping", start(() -> Thread.sleep(1 << 30), 0xe1), false);
        stopIn("parked", start(() -> { while (true) LockSupport.park(); }, 0x291), false);
        stopIn("waiting", start(() -> { synchronized (lock) { lock.wait(); } }, 0x191), true);
        long before = progress;
        Thread looping = start(() -> { while (true) progress++; }, 5);
        while (progress == before) Thread.yield();
        stopIn("looping", looping, true);
        System.out.println(stop(looping, new Error()) + " " + interrupt(looping) + " " + suspend(looping));
    }
}
