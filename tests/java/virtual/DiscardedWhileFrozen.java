// jdk: 21
// mode: -XX:StressDiscard=11 -XX:BaselineThreshold=1 -XX:StressGC=500 -XX:CompileOnly=DiscardedWhileFrozen*
// mode: -XX:StressDiscard=53 -Xcomp -XX:CompileOnly=DiscardedWhileFrozen*
import java.util.Arrays;

/** The code of unmounted threads' frames is discarded, and must be neither run nor freed. */
public class DiscardedWhileFrozen {
    static final Object LOCK = new Object();
    static int entries;

    static long descend(int depth, long wide, String text) {
        if (depth == 0) {
            Thread.yield();
            synchronized (LOCK) {
                entries++;
                Thread.yield();
            }
            return text.length();
        }
        return 5 + (wide - descend(depth - 1, wide + depth, text + depth));
    }

    public static void main(String[] args) throws Exception {
        long[] sums = new long[6];
        Thread[] threads = new Thread[sums.length];
        for (int i = 0; i < threads.length; i++) {
            int index = i;
            threads[i] = Thread.startVirtualThread(() -> {
                for (int round = 0; round < 60; round++) {
                    sums[index] += descend(round, index, "");
                }
            });
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(Arrays.toString(sums) + " " + entries);
    }
}
