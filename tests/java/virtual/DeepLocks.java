// jdk: 25
// vm: -Djdk.virtualThreadScheduler.parallelism=2
// mode: -XX:StressGC=2000 -XX:+VerifyHeap
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** A virtual thread owns the monitors of all its frames, also of those that a mount has left frozen. */
public class DeepLocks {
    static final int DEPTH = 300;

    static final class Walker {
        final Object[] locks = Stream.generate(Object::new).limit(DEPTH + 1).toArray();
        final Random random = new Random(1);
        int steps, checks;

        /** Wanders up and down the stack. The frame at each depth holds that depth's lock. */
        void wander(int depth) throws InterruptedException {
            synchronized (locks[depth]) {
                do {
                    act(depth);
                    if (depth < DEPTH && steps < 4000 && (steps < DEPTH || random.nextInt(100) < 55)) {
                        try {
                            wander(depth + 1);
                        } catch (IllegalStateException e) {
                            if (random.nextInt(8) > 0) throw e;
                        }
                    }
                } while (steps < 4000 && random.nextInt(100) < 45);
                if (depth > 100 && random.nextInt(200) == 0) throw new IllegalStateException();
            }
        }

        void act(int depth) throws InterruptedException {
            steps++;
            Thread.yield();
            int index = random.nextInt(DEPTH + 1);
            if (Thread.holdsLock(locks[index]) != index <= depth) throw new AssertionError(index + " at " + depth);
            checks++;
            switch (random.nextInt(200)) {
                case 0 -> locks[random.nextInt(depth + 1)].wait(1);
                case 1, 2 -> new Throwable();
                case 3, 4, 5 -> locks[random.nextInt(depth + 1)].notifyAll();
                default -> {
                    synchronized (locks[index]) {
                        Thread.yield();
                    }
                }
            }
        }
    }

    static volatile boolean hasLeft, mayGo;

    static void descend(int depth) {
        synchronized (new Object()) {
            if (depth > 0) descend(depth - 1);
            while (!mayGo) LockSupport.park();
        }
    }

    public static void main(String[] args) throws Exception {
        Walker walker = new Walker();
        Thread.startVirtualThread(() -> {
            try {
                walker.wander(0);
            } catch (IllegalStateException | InterruptedException e) {
                System.out.println(e);
            }
        }).join();
        for (Object lock : walker.locks) {
            synchronized (lock) {
                walker.checks++;
            }
        }
        System.out.println(walker.checks + " checks, and every monitor is free again");

        Object outermost = new Object();
        Thread owner = Thread.startVirtualThread(() -> {
            synchronized (outermost) {
                descend(DEPTH);
                hasLeft = true;
            }
        });
        while (owner.getState() != Thread.State.WAITING) Thread.sleep(1);
        mayGo = true;
        LockSupport.unpark(owner);
        synchronized (outermost) {
            System.out.println("excluded until the owner left: " + hasLeft);
        }
    }
}
