// needs: compiler
// mode: -XX:StressDeopt=300
// mode: -XX:TieredStopAtLevel=1
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Monitors that one thread has entered very often, and that then meet other threads, waiting and collections. */
public class KeptLocks {
    static final int OFTEN = 20_000;

    static class Counter {
        int value;
        boolean isOpen;

        synchronized void increment() { value++; }
    }

    interface Task { void run() throws Exception; }

    static Counter used() {
        Counter counter = new Counter();
        for (int i = 0; i < OFTEN; i++) counter.increment();
        return counter;
    }

    static Thread start(Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });
        thread.start();
        return thread;
    }

    static void awaitState(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    static void isNotHeld() {
        Counter counter = used();
        System.out.println("holds " + Thread.holdsLock(counter));
        try {
            counter.notify();
        } catch (IllegalMonitorStateException e) {
            System.out.println("cannot notify");
        }
    }

    static void isNotContended() throws InterruptedException {
        Counter counter = used();
        start(() -> {
            long id = Thread.currentThread().getId(), before = ManagementFactory.getThreadMXBean().getThreadInfo(id).getBlockedCount();
            counter.increment();
            System.out.println("blocked " + (ManagementFactory.getThreadMXBean().getThreadInfo(id).getBlockedCount() - before));
        }).join();
    }

    static void excludes(boolean collects) throws InterruptedException {
        Counter counter = used();
        Thread other;
        synchronized (counter) {
            synchronized (counter) {
                if (collects) System.gc();
                other = start(counter::increment);
                awaitState(other, Thread.State.BLOCKED);
            }
            Thread.sleep(20);
            System.out.println("inside " + counter.value);
        }
        other.join();
        System.out.println("after " + counter.value);
    }

    static void waits() throws InterruptedException {
        Counter counter = used();
        Thread main = Thread.currentThread();
        synchronized (counter) {
            start(() -> {
                awaitState(main, Thread.State.WAITING);
                synchronized (counter) {
                    counter.isOpen = true;
                    counter.notify();
                }
            });
            while (!counter.isOpen) counter.wait();
        }
        start(counter::increment).join();
        System.out.println("waited " + counter.value);
    }

    static void outlivesItsThread() throws InterruptedException {
        Counter[] left = {null};
        start(() -> left[0] = used()).join();
        left[0].increment();
        System.out.println("inherited " + left[0].value);
    }

    static void isCollected() {
        WeakReference<Counter> weak = new WeakReference<>(used());
        System.gc();
        System.out.println("collected " + (weak.get() == null));
    }

    /** Each new thread starts out eager to keep, and goes on counting while the other takes its monitor. */
    static void changesHands() throws InterruptedException {
        int wrong = 0;
        for (int round = 0; round < 40; round++) {
            List<Counter> counters = new ArrayList<>();
            BlockingQueue<Counter> passed = new ArrayBlockingQueue<>(1);
            Thread first = start(() -> {
                for (int k = 0; k < 4; k++) {
                    Counter counter = used();
                    passed.put(counter);
                    for (int i = 0; i < OFTEN; i++) counter.increment();
                }
            });
            for (int k = 0; k < 4; k++) {
                counters.add(passed.take());
                for (int i = 0; i < OFTEN; i++) counters.get(k).increment();
            }
            first.join();
            for (Counter counter : counters) wrong += counter.value == 3 * OFTEN ? 0 : 1;
        }
        System.out.println(wrong + " wrong");
    }

    /** More objects than a thread can keep, while it is inside some of them. */
    static int nest(Counter[] counters, int depth) {
        if (depth == counters.length) return 0;
        for (int i = 0; i < 600; i++) counters[depth].increment();
        synchronized (counters[depth]) {
            return nest(counters, depth + 1) + (Thread.holdsLock(counters[depth]) ? 1 : 0);
        }
    }

    static void displaces() throws InterruptedException {
        Counter[] counters = new Counter[600];
        for (int i = 0; i < counters.length; i++) counters[i] = new Counter();
        System.out.println("held " + nest(counters, 0));
        start(() -> System.out.println("held by another " + nest(counters, 0))).join();
    }

    public static void main(String[] args) throws InterruptedException {
        isNotHeld();
        isCollected();
        displaces();
        // A thread keeps less once it has had to give up.
        for (Task task : List.<Task>of(KeptLocks::isNotContended, () -> excludes(false), () -> excludes(true), KeptLocks::waits,
                KeptLocks::outlivesItsThread, KeptLocks::changesHands)) {
            start(task).join();
        }
    }
}
