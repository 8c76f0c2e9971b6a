import java.util.concurrent.SynchronousQueue;

/** Two virtual threads pass a number back and forth. */
public class HandOff {
    public static void main(String[] args) throws InterruptedException {
        int rounds = 1_000_000;
        SynchronousQueue<Integer> there = new SynchronousQueue<>(), back = new SynchronousQueue<>();
        Thread.startVirtualThread(() -> repeat(rounds, round -> back.put(there.take() + 1)));
        long[] sum = {0};
        Thread.startVirtualThread(() -> repeat(rounds, round -> {
            there.put(round);
            sum[0] += back.take();
        })).join();
        System.out.println(sum[0]);
    }

    interface Step {
        void take(int round) throws InterruptedException;
    }

    static void repeat(int rounds, Step step) {
        try {
            for (int round = 0; round < rounds; round++) {
                step.take(round);
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
