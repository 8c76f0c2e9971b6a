import java.io.File;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Puts a thread in each of the six states, then stays alive so that rjstack or kill -3 can show them.
 *
 * <p>Usage: rjava examples/ThreadStates.java [seconds to stay]
 */
public class ThreadStates {
    private static final Object LOCK = new Object();
    private static volatile long spins;

    public static void main(String[] args) throws Exception {
        long millis = args.length > 0 ? Long.parseLong(args[0]) * 1000 : Long.MAX_VALUE;
        synchronized (LOCK) {
            List<Thread> threads = Arrays.asList(
                    new Thread("unstarted"),
                    startAndAwait("spinner", Thread.State.RUNNABLE, ThreadStates::spin),
                    startAndAwait("blocked", Thread.State.BLOCKED, ThreadStates::enterLock),
                    startAndAwait("waiter", Thread.State.WAITING, ThreadStates::waitForever),
                    startAndAwait("parker", Thread.State.WAITING, ThreadStates::parkForever),
                    startAndAwait("sleeper", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE)),
                    startAndAwait("finished", Thread.State.TERMINATED, () -> {}));
            for (Thread thread : threads) {
                System.out.printf("%-10s %s%n", thread.getName(), thread.getState());
            }
            System.err.printf("Try: rjstack %1$s, or kill -3 %1$s%n", new File("/proc/self").getCanonicalFile().getName());
            Thread.sleep(millis);
        }
    }

    private interface Work {
        void run() throws InterruptedException;
    }

    private static Thread startAndAwait(String name, Thread.State state, Work work) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
        return thread;
    }

    private static void spin() {
        while (true) {
            spins++;
        }
    }

    private static void enterLock() {
        synchronized (LOCK) {
            spins++;
        }
    }

    private static void waitForever() throws InterruptedException {
        Object signal = new Object();
        synchronized (signal) {
            while (true) {
                signal.wait();
            }
        }
    }

    private static void parkForever() {
        Object blocker = new Object();
        while (true) {
            LockSupport.park(blocker);
        }
    }
}
