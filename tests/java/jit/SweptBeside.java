// jdk: 21
// needs: optimizer
// vm: -Xbatch
// mode: -XX:StressDiscard=100000
import java.lang.invoke.*;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Invalid code is freed while threads run, but not that with a frame far down a stack, or in a thread that changes carriers. */
public class SweptBeside {
    static final int DEPTH = 12_000, THREADS = 9;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final Runnable[] NOTHING = {() -> {}, () -> {}, () -> {}};
    static final AtomicInteger RIGHT = new AtomicInteger();
    static final int[] NUMBERS = new int[64];
    static volatile boolean isOver;

    static int current() {
        try {
            return (int) CURRENT.invokeExact();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** Its code relies on the call site, so each thread has a piece of its own. */
    static int changesDuring(Runnable body) {
        int before = current();
        body.run();
        return current() - before;
    }

    static int descend(int depth, Runnable bottom) {
        if (depth == 0) {
            bottom.run();
            return 0;
        }
        return descend(depth - 1, bottom) + 1;
    }

    static int ballast(int x) {
        int[] n = NUMBERS;
        for (int i = 0; i < n.length; i++) x += n[i] * current();
        for (int i = 1; i < n.length; i++) x ^= n[i] + n[i - 1];
        for (int i = 2; i < n.length; i++) x -= n[i] | n[i - 2];
        return x + new StringBuilder().append(x).append('-').append(current()).toString().length();
    }

    static long codeBytes() {
        var pools = ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().startsWith("Code"));
        return pools.mapToLong(pool -> pool.getUsage().getUsed()).sum();
    }

    static void change() {
        SITE.setTarget(MethodHandles.constant(int.class, current() + 1));
    }

    static Thread start(int kind) throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(1);
        Runnable nap = () -> {
            arrived.countDown();
            LockSupport.parkNanos(1_000_000);
        };
        Runnable body = switch (kind) {
            case 0 -> () -> descend(DEPTH, () -> { while (!isOver) nap.run(); });
            case 1 -> () -> { while (!isOver) descend(DEPTH, nap); };
            default -> () -> { while (!isOver) nap.run(); };
        };
        int first = current();
        Runnable task = () -> RIGHT.addAndGet(changesDuring(body) == current() - first ? 1 : 0);
        Thread thread = kind == 2 ? Thread.ofVirtual().unstarted(task) : new Thread(null, task, "deep", 16 << 20);
        thread.start();
        arrived.await();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < THREADS; index++) {
            for (int call = 0; call < 30_000; call++) changesDuring(NOTHING[call % 3]);
            threads.add(start(index % 3));
            change();
        }
        // HotSpot has its own ways of making room, so only the results are compared with it.
        boolean isChecked = System.getProperty("java.vm.name").toLowerCase().contains("rjava");
        int sweeps = 0;
        for (long before = codeBytes(); isChecked && sweeps < 2; ) {
            // This settles the deep frames.
            System.gc();
            for (int call = 0; call < 30_000; call++) ballast(call);
            change();
            long after = codeBytes();
            if (after < before) sweeps++;
            before = after;
        }
        isOver = true;
        for (Thread thread : threads) thread.join();
        System.out.println("right results: " + RIGHT);
    }
}
