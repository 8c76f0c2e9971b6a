// jdk: 25
// vm: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
// mode: -XX:StressGC=500
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** With a single carrier, none of this ends unless threads unmount while they hold, want or wait on a monitor. */
public class Unmounting {
    static final Object lock = new Object();
    static int counter;
    static int turn;

    static synchronized void countSlowly() {
        int seen = counter;
        Thread.yield();
        counter = seen + 1;
    }

    interface Task {
        void run(int index) throws Exception;
    }

    static void inParallel(int count, Task task) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int index = i;
            Thread.Builder builder = i % 5 == 4 ? Thread.ofPlatform() : Thread.ofVirtual();
            threads.add(builder.start(() -> {
                try {
                    task.run(index);
                } catch (Exception e) {
                    System.out.println(e);
                }
            }));
        }
        for (Thread thread : threads) thread.join();
    }

    static void awaitState(Thread thread, Thread.State state) throws Exception {
        while (thread.getState() != state) Thread.sleep(1);
    }

    public static void main(String[] args) throws Exception {
        inParallel(10, index -> {
            for (int i = 0; i < 3000; i++) countSlowly();
        });
        System.out.println("synchronized method " + counter);

        inParallel(10, index -> {
            for (int i = 0; i < 3000; i++) {
                synchronized (lock) {
                    int seen = counter;
                    synchronized (lock) {
                        if (i % 3 == 0) Thread.yield();
                    }
                    counter = seen + 1;
                }
            }
        });
        System.out.println("synchronized block " + counter);

        inParallel(5, index -> {
            for (int i = 0; i < 1000; i++) {
                synchronized (lock) {
                    while (turn % 5 != index) lock.wait(i % 2);
                    turn++;
                    lock.notifyAll();
                }
            }
        });
        System.out.println("turns " + turn);

        Thread waiter = Thread.startVirtualThread(() -> {
            synchronized (lock) {
                try {
                    lock.wait();
                } catch (InterruptedException e) {
                    System.out.println("interrupted " + Thread.holdsLock(lock) + " " + Thread.interrupted());
                }
            }
        });
        awaitState(waiter, Thread.State.WAITING);
        waiter.interrupt();
        waiter.join();

        CountDownLatch entered = new CountDownLatch(1);
        synchronized (lock) {
            Thread blocked = Thread.startVirtualThread(() -> {
                synchronized (lock) {
                    entered.countDown();
                }
            });
            awaitState(blocked, Thread.State.BLOCKED);
            System.out.println("blocked in " + blocked.getStackTrace()[0].getClassName());
        }
        entered.await();
    }
}
