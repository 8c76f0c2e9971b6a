import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Threads start, park and end while another stops the world over and over. */
public class ShortLivedThreads {
    static volatile boolean isOver;

    public static void main(String[] args) throws InterruptedException {
        Thread watcher = new Thread(() -> {
            while (!isOver) {
                Thread.getAllStackTraces();
                LockSupport.parkNanos(200_000);
            }
        });
        watcher.start();
        AtomicInteger woken = new AtomicInteger();
        for (int round = 0; round < 100; round++) {
            Thread[] threads = new Thread[8];
            for (int i = 0; i < threads.length; i++) {
                threads[i] = new Thread(() -> {
                    while (!Thread.currentThread().isInterrupted()) {
                        LockSupport.park();
                    }
                    woken.incrementAndGet();
                });
                threads[i].start();
            }
            for (Thread thread : threads) {
                thread.interrupt();
                thread.join();
                LockSupport.unpark(thread);
            }
        }
        isOver = true;
        watcher.join();
        System.out.println(woken + " woken, watcher " + watcher.getState());
    }
}
