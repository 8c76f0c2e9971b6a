// vm: -Xmx32m
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Contention, waiting and interrupts, while collections move the locked objects. */
public class Monitors {
    static final int ROUNDS = 20_000;
    static volatile Object garbage;
    static long total;

    interface Work {
        void run() throws InterruptedException;
    }

    public static void main(String[] args) throws InterruptedException {
        exclusion();
        boundedQueue();
        interruptedWaiterRelocks();
    }

    static void exclusion() throws InterruptedException {
        Object lock = new Object();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            threads.add(start(() -> {
                for (int round = 0; round < ROUNDS; round++) {
                    synchronized (lock) {
                        long before = total;
                        garbage = new byte[1000];
                        synchronized (lock) {
                            total = before + 1;
                        }
                    }
                }
            }));
        }
        join(threads);
        System.out.println("increments: " + total);
    }

    static void boundedQueue() throws InterruptedException {
        ArrayDeque<Integer> queue = new ArrayDeque<>();
        List<Thread> threads = new ArrayList<>();
        total = 0;
        for (boolean produces : new boolean[] {true, false, true, false}) {
            threads.add(start(() -> {
                for (int round = 0; round < ROUNDS / 4; round++) {
                    garbage = new byte[4000];
                    synchronized (queue) {
                        while (queue.size() == (produces ? 3 : 0)) {
                            // Timeouts race with notifications.
                            queue.wait(round % 2);
                        }
                        if (produces) {
                            queue.add(round);
                        } else {
                            total += queue.remove();
                        }
                        queue.notifyAll();
                    }
                }
            }));
        }
        join(threads);
        System.out.println("sum: " + total + ", left: " + queue.size());
    }

    static void interruptedWaiterRelocks() throws InterruptedException {
        Object lock = new Object();
        Thread waiter = start(() -> {
            synchronized (lock) {
                try {
                    while (true) {
                        lock.wait();
                    }
                } catch (InterruptedException expected) {
                    System.out.println("holds: " + Thread.holdsLock(lock) + ", flag: " + Thread.interrupted());
                }
            }
        });
        await(waiter, Thread.State.WAITING);
        synchronized (lock) {
            waiter.interrupt();
            await(waiter, Thread.State.BLOCKED);
            System.gc();
            System.out.println("the waiter is blocked");
        }
        waiter.join();
    }

    static Thread start(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
    }

    static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
