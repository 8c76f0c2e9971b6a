// jdk: 25
// vm: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
/** The only carrier is pinned behind an unmounted thread in a monitor's queue, so that one cannot go first. */
public class PinnedWaiter {
    static final Object lock = new Object();

    static class Late {
        static {
            synchronized (lock) {
                System.out.println("the pinned thread has entered");
            }
        }
    }

    static Thread startAndAwaitBlocked(Runnable task) throws InterruptedException {
        Thread thread = Thread.startVirtualThread(task);
        while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        return thread;
    }

    public static void main(String[] args) throws Exception {
        Thread unmounted, pinned;
        synchronized (lock) {
            unmounted = startAndAwaitBlocked(() -> {
                synchronized (lock) {
                    System.out.println("the unmounted thread has entered");
                }
            });
            pinned = startAndAwaitBlocked(() -> new Late());
        }
        pinned.join();
        unmounted.join();
    }
}
