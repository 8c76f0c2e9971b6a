// jdk: 21
// vm: -Xmn3m -Djdk.virtualThreadScheduler.parallelism=1
// mode: -XX:+VerifyHeap -Xbatch -XX:OptimizeThreshold=100
// mode: -XX:+VerifyHeap -XX:StressGC=500
import java.util.Arrays;

/** Frames that young collections have begun to skip are frozen, and thawed below others that they skip. */
public class SettledWhileMounted {
    static volatile Object garbage;

    static void collectYoung() {
        for (int i = 0; i < 600; i++) garbage = new byte[8 << 10];
    }

    static void settle() {
        System.gc();
        collectYoung();
    }

    static long descend(int depth, Runnable atTop) {
        int[] own = {depth};
        long below = 0;
        if (depth == 0) atTop.run(); else below = descend(depth - 1, atTop);
        int[] later = {own[0]};
        if (depth % 100 == 50) collectYoung();
        return below + later[0];
    }

    static void countFrames() {
        StackTraceElement[] trace = new Throwable().getStackTrace();
        System.out.println(Arrays.stream(trace).filter(frame -> frame.getMethodName().equals("descend")).count());
    }

    static void run() {
        System.out.println(descend(300, () -> {
            settle();
            Thread.yield();
            System.out.println(descend(200, () -> {
                settle();
                countFrames();
                collectYoung();
                Thread.yield();
                settle();
            }));
        }));
        try {
            descend(200, () -> {
                Thread.yield();
                descend(100, () -> {
                    settle();
                    throw new IllegalStateException("through both barriers");
                });
            });
        } catch (IllegalStateException e) {
            collectYoung();
            System.out.println(e.getMessage());
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.startVirtualThread(SettledWhileMounted::run).join();
    }
}
