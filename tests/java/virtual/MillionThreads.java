// jdk: 21
// needs: compiler
// vm: -Xmx3g
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class MillionThreads {
    static volatile boolean released;

    public static void main(String[] args) throws Exception {
        Thread[] threads = new Thread[1_000_000];
        CountDownLatch started = new CountDownLatch(threads.length);
        for (int i = 0; i < threads.length; i++) {
            threads[i] = Thread.startVirtualThread(() -> {
                started.countDown();
                while (!released) LockSupport.park();
            });
        }
        started.await();
        released = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) thread.join();
        System.out.println(threads.length + " threads were parked at once");
    }
}
