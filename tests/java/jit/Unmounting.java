// jdk: 24
// vm: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
// mode: -Xbatch -XX:OptimizeThreshold=100

/** Virtual threads on one carrier meet held monitors in optimized code. One that kept the carrier would hang all. */
public class Unmounting {
    static final Object LOCK = new Object();
    static long total;

    static synchronized long inMethod(long amount) {
        Thread.yield();
        return total += amount;
    }

    static long inBlock(long amount) {
        long[] kept = {amount, 1};
        synchronized (LOCK) {
            Thread.yield();
            return kept[0] + kept[1];
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = new Thread[4];
        long[] sums = new long[threads.length];
        for (int index = 0; index < threads.length; index++) {
            int id = index;
            threads[id] = Thread.startVirtualThread(() -> {
                for (int round = 0; round < 1500; round++) {
                    inMethod(round);
                    sums[id] += inBlock(round * id) + (Thread.currentThread().isVirtual() ? 1 : 0);
                }
            });
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(total + " " + java.util.Arrays.toString(sums));
    }
}
