// jdk: 21
// vm: -Djdk.virtualThreadScheduler.parallelism=2
// mode: -XX:StressGC=2000 -XX:+VerifyHeap
// mode: -XX:TieredStopAtLevel=1
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** A mount brings back only the youngest frames. The others must still return, catch, hold locks and show in traces. */
public class DeepStacks {
    static final int DEPTH = 600;

    /** Every frame keeps an object and a double across the yields of all deeper ones. */
    static String build(int depth) {
        int[] own = {depth};
        double half = depth / 2.0;
        if (depth % 7 == 0) Thread.yield();
        String rest = depth == 0 ? "" : build(depth - 1);
        if (depth % 5 == 0) Thread.yield();
        return Integer.toString((rest + own[0] + half).hashCode());
    }

    static long descend(int depth, LongSupplier bottom) {
        return depth == 0 ? bottom.getAsLong() : descend(depth - 1, bottom);
    }

    static long afterYielding(LongSupplier bottom) {
        return descend(DEPTH, () -> {
            Thread.yield();
            return bottom.getAsLong();
        });
    }

    static long descents(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(frame -> frame.getMethodName().equals("descend")).count();
    }

    static int finallyBlocks;

    static void failDeepDown(int depth) {
        try {
            if (depth > 0) failDeepDown(depth - 1);
            Thread.yield();
            throw new IllegalStateException("from the bottom");
        } finally {
            finallyBlocks++;
            if (depth % 100 == 0) Thread.yield();
        }
    }

    static void check() {
        for (int round = 0; round < 20; round++) build(DEPTH);
        System.out.println("built " + build(DEPTH));
        System.out.println("in a trace " + afterYielding(() -> descents(new Throwable().getStackTrace())));
        System.out.println("in a walk " + afterYielding(() -> StackWalker.getInstance().walk(frames -> frames.filter(frame -> {
            return frame.getMethodName().equals("descend");
        }).count())));
        System.out.println("after a collection " + afterYielding(() -> {
            System.gc();
            return Long.MIN_VALUE + 1;
        }));
        Object lock = new Object();
        synchronized (lock) {
            System.out.println("holds the lock " + afterYielding(() -> Thread.holdsLock(lock) ? 1 : 0));
        }
        System.out.println("has let go " + !Thread.holdsLock(lock));
        try {
            failDeepDown(DEPTH);
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage() + ", through " + finallyBlocks);
        }
    }

    static volatile boolean isSpinning, mayGo;

    public static void main(String[] args) throws Exception {
        Thread.startVirtualThread(DeepStacks::check).join();

        Thread watched = Thread.startVirtualThread(() -> System.out.println("returned " + afterYielding(() -> {
            isSpinning = true;
            while (isSpinning) Thread.onSpinWait();
            while (!mayGo) LockSupport.park();
            return 7;
        })));
        while (!isSpinning) Thread.sleep(1);
        System.out.println("seen while mounted " + descents(watched.getStackTrace()));
        isSpinning = false;
        while (watched.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println("seen while parked " + descents(watched.getStackTrace()));
        mayGo = true;
        LockSupport.unpark(watched);
        watched.join();

        Thread restless = Thread.startVirtualThread(() -> descend(DEPTH, () -> {
            for (isSpinning = true; isSpinning; ) Thread.yield();
            return 0;
        }));
        while (!isSpinning) Thread.sleep(1);
        long fewest = Long.MAX_VALUE;
        for (int look = 0; look < 200; look++) fewest = Math.min(fewest, descents(restless.getStackTrace()));
        System.out.println("seen while it comes and goes " + fewest);
        isSpinning = false;
        restless.join();
    }
}
