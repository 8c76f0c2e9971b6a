// jdk: 21
// mode: -XX:StressGC=2000
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.locks.LockSupport;

public class VirtualThreads {
    /** Every frame keeps values of each kind across the yields below it. */
    static String descend(int depth, long wide, double real, String text) {
        if (depth == 0) {
            Thread.yield();
            return text;
        }
        int[] local = {depth};
        String below = descend(depth - 1, wide + 1, real * 1.5, text + depth % 10);
        if (depth % 16 == 0) Thread.yield();
        return (below.hashCode() + local[0] + wide + (long) real) + text.substring(text.length() - 1);
    }

    static List<String> ownFrames(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(it -> it.getClassName().equals("VirtualThreads")).map(it -> it.getMethodName()).toList();
    }

    static void parkUntilInterrupted() {
        while (!Thread.interrupted()) LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<String>> results = new ArrayList<>();
            for (int i = 0; i < 600; i++) {
                int depth = i % 60;
                results.add(executor.submit(() -> descend(depth, 1L << 40, 0.5, "x")));
            }
            long digest = 0;
            for (Future<String> result : results) digest = digest * 31 + result.get().hashCode();
            System.out.println("frames " + digest);

            SynchronousQueue<Integer> queue = new SynchronousQueue<>();
            executor.submit(() -> {
                for (int i = 0; i < 20_000; i++) queue.put(i);
                return null;
            });
            System.out.println("handed off " + executor.submit(() -> {
                long sum = 0;
                for (int i = 0; i < 20_000; i++) sum += queue.take();
                return sum;
            }).get());

            System.out.println(executor.submit(() -> {
                Thread before = Thread.currentThread();
                try {
                    Thread.sleep(2);
                    throw new IllegalStateException();
                } catch (IllegalStateException e) {
                    boolean showsCarrier = Arrays.toString(e.getStackTrace()).contains("ForkJoin");
                    return before.isVirtual() + " " + (before == Thread.currentThread()) + " " + showsCarrier;
                }
            }).get());
        }

        Thread parked = Thread.startVirtualThread(VirtualThreads::parkUntilInterrupted);
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.gc();
        System.out.println("parked in " + ownFrames(parked.getStackTrace()));
        parked.interrupt();
        parked.join();

        // A class initializer runs under a native frame, which pins the thread.
        CountDownLatch done = new CountDownLatch(1);
        Thread.startVirtualThread(() -> {
            System.out.println("pinned " + Slow.VALUE);
            done.countDown();
        });
        done.await();
    }

    static class Slow {
        static final Integer VALUE;

        static {
            LockSupport.parkNanos(2_000_000);
            VALUE = 7;
        }
    }
}
