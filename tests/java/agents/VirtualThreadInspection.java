// jdk: 21
// agent: native
// vm: -Djdk.virtualThreadScheduler.parallelism=3
// mode: -Dsecond.passes=true
import java.util.concurrent.locks.LockSupport;

/** Virtual threads and their carriers, as an agent sees them that asks for its capabilities once they run. */
public class VirtualThreadInspection {
    static final String OUTER = new String("outer"), INNER = new String("inner");
    static final int RUNNABLE = 0x4, SUSPENDED = 0x100000;

    static native void begin();
    static native int state(Thread thread);
    static native String info(Thread thread);
    static native String stack(Thread thread);
    static native String monitors(Thread thread);
    static native Thread carrier(Thread thread);
    static native Thread carried(Thread thread);
    static native int suspend(Thread thread, boolean suspends);
    static native int suspendAllBut(Thread thread, boolean suspends);
    static native int stop(Thread thread, Throwable exception);
    static native int interrupt(Thread thread);
    static native String events();

    static volatile long progress;
    static volatile boolean isOver;

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    static Thread start(String name, Runnable body) {
        return Thread.ofVirtual().name(name).start(body);
    }

    static void show(Thread thread) {
        // HotSpot 21 calls a suspended thread runnable even while it waits.
        int state = state(thread) & ((state(thread) & SUSPENDED) == 0 ? -1 : ~RUNNABLE);
        System.out.println(Integer.toHexString(state) + stack(thread) + "; " + monitors(thread));
    }

    static void awaitProgress() {
        for (long before = progress; progress == before; ) Thread.yield();
    }

    static boolean standsStill() throws InterruptedException {
        long before = progress;
        Thread.sleep(2);
        return progress == before;
    }

    static void holdAndWait() {
        synchronized (INNER) {
            synchronized (OUTER) {
                try {
                    OUTER.wait();
                } catch (InterruptedException expected) {
                }
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread yielder = start("yielder", () -> { while (!isOver) { progress++; Thread.yield(); } });
        while (progress < 30_000) Thread.sleep(1);
        begin();
        boolean hasMoved = false;
        for (int round = 0; round < 50; round++) {
            if (round % 2 == 0) suspend(yielder, true);
            else suspendAllBut(null, true);
            String stack = stack(yielder);
            hasMoved |= !standsStill() || !stack.equals(stack(yielder)) || (state(yielder) & SUSPENDED) == 0;
            if (round % 3 == 0) suspend(yielder, false);
            suspendAllBut(null, false);
            awaitProgress();
        }
        System.out.println("moved: " + hasMoved + " " + suspend(yielder, false));
        isOver = true;
        yielder.join();

        Thread parker = Thread.ofVirtual().name("event: parker").unstarted(() -> { LockSupport.park(); Thread.interrupted(); progress++; });
        System.out.println(state(parker) + stack(parker) + " " + info(parker));
        parker.start();
        await(parker, Thread.State.WAITING);
        show(parker);
        System.out.println(carrier(parker) + " " + stop(parker, new Error()) + " " + suspend(parker, true) + " " + stop(parker, new Error()));
        show(parker);
        interrupt(parker);
        System.out.println(standsStill() + " " + suspend(parker, false));
        parker.join();
        System.out.println(state(parker) + stack(parker) + " " + info(parker) + events());

        Thread spinner = start("spinner", () -> {
            try {
                while (true) progress++;
            } catch (IllegalStateException stopped) {
                System.out.println("stopped in" + stack(null));
            }
        });
        awaitProgress();
        Thread carrier = carrier(spinner);
        System.out.println(carried(carrier) == spinner);
        show(spinner);
        show(carrier);
        System.out.println(suspend(carrier, true) + " " + Integer.toHexString(state(carrier)) + " " + state(spinner));
        awaitProgress();
        System.out.println(suspend(carrier, false) + " " + suspendAllBut(spinner, true) + " " + state(spinner) + " " + suspendAllBut(carrier, false));
        suspendAllBut(null, false);
        suspend(spinner, true);
        System.out.println(standsStill() + " " + stop(spinner, new IllegalStateException()));
        suspend(spinner, false);
        spinner.join();

        Thread locker;
        synchronized (OUTER) {
            locker = start("event: locker", VirtualThreadInspection::holdAndWait);
            await(locker, Thread.State.BLOCKED);
            Thread.sleep(50);
            show(locker);
        }
        await(locker, Thread.State.WAITING);
        Thread.sleep(50);
        show(locker);
        synchronized (OUTER) {
            OUTER.notify();
        }
        locker.join();
        // HotSpot 25 mounts it once more to get the monitor back.
        System.out.println(events().replaceAll("waited.*:end", "waited end"));

        Thread[] entrants = new Thread[2];
        synchronized (OUTER) {
            for (int i = 0; i < 2; i++) {
                entrants[i] = start("entrant", () -> { synchronized (OUTER) { progress++; } });
                await(entrants[i], Thread.State.BLOCKED);
            }
            suspend(entrants[0], true);
        }
        // On HotSpot 25 the second waits for the first.
        if (Boolean.getBoolean("second.passes")) entrants[1].join();
        System.out.println(entrants[0].isAlive() + " " + suspend(entrants[0], false));
        for (Thread entrant : entrants) entrant.join();
    }
}
