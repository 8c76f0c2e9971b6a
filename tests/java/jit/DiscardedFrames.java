// mode: -XX:StressDiscard=7 -XX:BaselineThreshold=1 -XX:CompileOnly=DiscardedFrames*
// mode: -XX:StressDiscard=101 -Xcomp -XX:StressGC=300 -XX:CompileOnly=DiscardedFrames*
import java.util.function.LongUnaryOperator;

/** Code is discarded while its frames wait at every kind of place, with operands of every kind below the call. */
public class DiscardedFrames {
    static final Object LOCK = new Object();
    static int shared;

    int value;

    DiscardedFrames(int value) {
        this.value = value;
    }

    int value() {
        return value;
    }

    static long operands(int depth, long wide, double real, String text) {
        if (depth == 0) {
            return text.length();
        }
        return 7 + (wide * 3 + (long) (real + 2.5 * operands(depth - 1, wide + depth, real / 2, text + depth))) - depth;
    }

    static int allocations(int size) {
        int[][] matrix = new int[size][size + 1];
        return 3 * size + new int[size * 50].length + matrix[0].length + new DiscardedFrames(size).value();
    }

    static int catching(int depth) {
        try {
            if (depth == 0) {
                throw new IllegalStateException("bottom");
            }
            return 1 + catching(depth - 1);
        } catch (IllegalStateException e) {
            if (depth < 5) {
                throw e;
            }
            return depth + e.getMessage().length();
        }
    }

    static synchronized int locking(int step) {
        synchronized (LOCK) {
            for (int i = 0; i < 20; i++) {
                shared += step + allocations(2);
            }
            return step;
        }
    }

    static long work() {
        LongUnaryOperator twice = x -> 2 * x;
        long sum = 0;
        for (int i = 0; i < 150; i++) {
            sum += operands(i % 9, i, i * 1.5, "x") + allocations(1 + i % 7) + catching(8) + locking(i);
            sum = 1 + twice.applyAsLong(sum) % 1_000_003;
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        long[] sums = new long[3];
        Thread[] threads = new Thread[sums.length];
        for (int i = 0; i < threads.length; i++) {
            int index = i;
            threads[i] = new Thread(() -> sums[index] = work());
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(java.util.Arrays.toString(sums) + " " + shared);
    }
}
