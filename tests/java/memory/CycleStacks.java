// jdk: 21
// vm: -Xmx128m -XX:+ExplicitGCInvokesConcurrent
// mode: -XX:+StressCycles -XX:+VerifyHeap
// mode: -XX:+StressCycles -XX:TieredStopAtLevel=1
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** Frames of parked threads hold the only references to old objects, and return a few at a time between and during cycles. */
public class CycleStacks {
    static final int STAGES = 4;
    /** With so much, a full collection would not be short. */
    static final byte[][] BALLAST = new byte[24_000][1000];
    static final Phaser STAGE = new Phaser(1);
    static final AtomicInteger INTACT = new AtomicInteger();

    static void descend(int depth, int framesInStage) {
        long[] own = {depth, ~depth};
        var watch = new WeakReference<>(own);
        if (depth < STAGES * framesInStage) descend(depth + 1, framesInStage);
        if (depth % framesInStage == 0) STAGE.arriveAndAwaitAdvance();
        if (watch.get() == own && own[0] == depth && own[1] == ~depth) INTACT.incrementAndGet();
    }

    public static void main(String[] args) throws Exception {
        var threads = new ArrayList<Thread>();
        for (int frames : new int[] {1, 20, 1200}) {
            threads.add(Thread.ofPlatform().stackSize(8 << 20).unstarted(() -> descend(1, frames)));
        }
        for (int i = 0; i < 100; i++) {
            int frames = 1 + i;
            threads.add(Thread.ofVirtual().unstarted(() -> descend(1, frames)));
        }
        STAGE.bulkRegister(threads.size());
        threads.forEach(Thread::start);
        for (int stage = 0; stage < STAGES; stage++) {
            System.gc();
            while (STAGE.getUnarrivedParties() > 1) Thread.sleep(1);
            System.gc();
            for (int i = stage; i < BALLAST.length; i += 16) BALLAST[i] = new byte[1000];
            STAGE.arrive();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(INTACT + " frames were intact");
    }
}
