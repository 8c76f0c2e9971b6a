// vm: -Xmn3m
// mode: -XX:+VerifyHeap
// mode: -XX:+VerifyHeap -XX:TieredStopAtLevel=1
// mode: -XX:+VerifyHeap -Xbatch -XX:OptimizeThreshold=100
// mode: -XX:+VerifyHeap -XX:StressGC=5000 -XX:StressDeopt=500
import java.util.Random;
import java.util.concurrent.Semaphore;

/** Young collections skip frames that hold only old objects. Those frames must still return, catch and change. */
public class SettledFrames {
    static final int DEPTH = 400;
    static volatile Object garbage;

    static class Item {
        final int value;

        Item(int value) {
            this.value = value;
        }

        int weight() {
            return value;
        }
    }

    static class Heavy extends Item {
        Heavy() {
            super(0);
        }

        @Override
        int weight() {
            return 1000;
        }
    }

    static class Retreat extends RuntimeException {
        final Item target;

        Retreat(int depth) {
            super(null, null, false, false);
            target = new Item(depth);
        }
    }

    static void collectYoung() {
        for (int i = 0; i < 600; i++) garbage = new byte[8 << 10];
    }

    static void settle() {
        System.gc();
        collectYoung();
    }

    static void expect(Item item, int value) {
        if (item.value != value) throw new AssertionError(item.value + " for " + value);
    }

    /** Goes to one depth after another, by returns or by an exception. Each frame that it comes back to gets new objects. */
    static class Wanderer {
        final Random random = new Random(1);
        int turns = 40, goal = DEPTH;
        long sum;

        Item visit(int depth, Item callers) {
            Item own = new Item(depth);
            while (depth <= goal) {
                if (depth == goal) {
                    turn(depth);
                } else {
                    try {
                        sum += descend(depth + 1, own).value;
                    } catch (Retreat retreat) {
                        if (retreat.target.value < depth) throw retreat;
                    }
                }
                expect(own, depth);
                expect(callers, depth - 1);
                own = new Item(depth);
            }
            return own;
        }

        Item descend(int depth, Item callers) {
            if (depth % 7 != 0) return visit(depth, callers);
            // Nothing but the lock stack needs the monitor's object at its exit.
            synchronized (new Item(depth)) {
                return visit(depth, callers);
            }
        }

        void turn(int depth) {
            if (turns % 4 == 0) settle(); else collectYoung();
            int visits = 0;
            for (StackTraceElement frame : new Throwable().getStackTrace()) {
                if (frame.getMethodName().equals("visit")) visits++;
            }
            if (visits != depth + 1) throw new AssertionError(visits + " frames at " + depth);
            int step = random.nextInt(3) == 0 ? DEPTH : 20;
            goal = --turns == 0 ? -1 : Math.max(0, Math.min(DEPTH, depth + random.nextInt(2 * step) - step));
            if (goal >= 0 && goal < depth && random.nextBoolean()) throw new Retreat(goal);
        }
    }

    static Item weighed = new Item(1);

    static long weigh(int depth, Runnable atTop) {
        Item own = new Item(depth);
        long below = 0;
        if (depth == 0) atTop.run(); else below = weigh(depth - 1, atTop);
        return below + own.value + weighed.weight();
    }

    static void invalidateBelowTheMark() {
        for (int i = 0; i < 200; i++) weigh(100, () -> {});
        System.out.println(weigh(DEPTH, () -> {
            settle();
            try {
                weighed = (Item) Class.forName("SettledFrames$Heavy").getDeclaredConstructor().newInstance();
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
            collectYoung();
        }));
    }

    /** They are blocked through several collections, and then hold new objects through several more. */
    static void wakeSleepers() throws InterruptedException {
        Semaphore arrived = new Semaphore(0);
        Semaphore[] gates = new Semaphore[6];
        Thread[] sleepers = new Thread[gates.length];
        long[] sums = new long[gates.length];
        for (int i = 0; i < gates.length; i++) {
            int index = i;
            gates[i] = new Semaphore(0);
            sleepers[i] = new Thread(() -> sums[index] = weigh(index * index * index * 20, () -> {
                for (int round = 0; round < 3; round++) {
                    Item held = new Item(round);
                    arrived.release();
                    gates[index].acquireUninterruptibly();
                    expect(held, round);
                }
            }));
            sleepers[i].start();
        }
        for (int round = 0; round < 3; round++) {
            arrived.acquire(gates.length);
            collectYoung();
            settle();
            collectYoung();
            for (Thread sleeper : sleepers) {
                int frames = 0;
                for (StackTraceElement frame : sleeper.getStackTrace()) {
                    if (frame.getMethodName().equals("weigh")) frames++;
                }
                System.out.print(Math.min(frames, 1000) + " ");
            }
            for (Semaphore gate : gates) gate.release();
        }
        for (Thread sleeper : sleepers) sleeper.join();
        System.out.println(java.util.Arrays.toString(sums));
    }

    public static void main(String[] arguments) throws InterruptedException {
        Wanderer wanderer = new Wanderer();
        wanderer.visit(0, new Item(-1));
        System.out.println(wanderer.sum);
        invalidateBelowTheMark();
        wakeSleepers();
    }
}
