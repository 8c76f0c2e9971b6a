// jdk: 25
// needs: compiler
// vm: -Djdk.virtualThreadScheduler.parallelism=2
// mode: -XX:StressDeopt=300
// mode: -XX:TieredStopAtLevel=1
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;

/** Monitors that a carrier has entered very often, and that then leave it with a virtual thread, or stay behind. */
public class KeptByCarriers {
    static final int OFTEN = 20_000;

    static class Counter {
        int value;
        boolean isOpen;

        synchronized void increment() { value++; }

        Counter use() {
            for (int i = 0; i < OFTEN; i++) increment();
            return this;
        }
    }

    static void awaitState(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    /** Deep enough for the monitor to stay in frozen frames after a mount. */
    static int below(int depth, Runnable task) {
        if (depth > 0) return 1 + below(depth - 1, task);
        task.run();
        return 0;
    }

    /** The next thread on the same carrier must stay out. */
    static void leavesWithItsOwner(int depth) throws InterruptedException {
        Counter counter = new Counter();
        Semaphore mayGoOn = new Semaphore(0);
        Thread owner = Thread.startVirtualThread(() -> {
            synchronized (counter.use()) {
                below(depth, () -> {
                    mayGoOn.acquireUninterruptibly();
                    counter.use();
                });
                System.out.println("inside " + counter.value + " " + Thread.holdsLock(counter));
            }
        });
        awaitState(owner, Thread.State.WAITING);
        List<Thread> others = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            others.add(Thread.startVirtualThread(counter::increment));
            awaitState(others.getLast(), Thread.State.BLOCKED);
        }
        mayGoOn.release();
        for (Thread other : others) other.join();
        System.out.println("after " + counter.value);
    }

    static void isWaitedOn() throws InterruptedException {
        Counter counter = new Counter();
        Thread waiter = Thread.startVirtualThread(() -> {
            synchronized (counter.use()) {
                try {
                    while (!counter.isOpen) counter.wait();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }
        });
        awaitState(waiter, Thread.State.WAITING);
        synchronized (counter) {
            counter.isOpen = true;
            counter.notify();
        }
        waiter.join();
        System.out.println("waited " + counter.use().value);
    }

    static void staysBehind() throws InterruptedException {
        Counter[] counters = new Counter[24];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < counters.length; i++) counters[i] = new Counter();
        for (int i = 0; i < 3; i++) {
            int first = 8 * i;
            threads.add(Thread.startVirtualThread(() -> {
                for (int k = 0; k < counters.length; k++) {
                    counters[(first + k) % counters.length].use();
                    Thread.yield();
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(List.of(counters).stream().filter(it -> it.value != 3 * OFTEN).count() + " wrong");
    }

    public static void main(String[] args) throws InterruptedException {
        leavesWithItsOwner(0);
        leavesWithItsOwner(300);
        isWaitedOn();
        staysBehind();
    }
}
