import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Puts threads into known states, prints "ready", and lives until its standard input closes. Java 8. */
public class Scene {
    static final class Prize {}

    static final Prize PRIZE = new Prize();
    static volatile long sink;

    public static void main(String[] arguments) throws Exception {
        for (String part : arguments) {
            if (part.equals("spin")) start("spinner", Scene::spin);
            if (part.equals("tick")) await(start("ticker", Scene::tick), Thread.State.TIMED_WAITING);
            if (part.equals("deadlock")) deadlock();
            if (part.equals("gate")) gate();
            if (part.equals("odd-name")) await(start("\u001b[2J<b>\"odd\"\n;name", Scene::rest), Thread.State.WAITING);
            if (part.equals("counted-loop")) countedLoop();
            if (part.startsWith("convoy=")) convoy(Integer.parseInt(part.substring("convoy=".length())));
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {}
    }

    static void spin() {
        while (true) sink++;
    }

    static void tick() {
        while (true) {
            // Enough for HotSpot 8, whose threads are timed in the kernel's ticks.
            for (int i = 0; i < 500_000; i++) sink++;
            LockSupport.parkNanos(50_000_000);
        }
    }

    static void rest() {
        while (true) LockSupport.park();
    }

    static void convoy(int length) {
        await(start("holder", () -> { synchronized (PRIZE) { rest(); } }), Thread.State.WAITING);
        Thread[] followers = new Thread[length];
        for (int i = 0; i < length; i++) followers[i] = start("follower-" + i, Scene::follow);
        for (Thread follower : followers) await(follower, Thread.State.BLOCKED);
    }

    static void follow() {
        synchronized (PRIZE) { sink++; }
    }

    static void gate() {
        ReentrantLock gate = new ReentrantLock();
        await(start("keeper", () -> { gate.lock(); rest(); }), Thread.State.WAITING);
        await(start("visitor", gate::lock), Thread.State.WAITING);
    }

    static void deadlock() {
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch taken = new CountDownLatch(1);
        Thread west = start("west", () -> {
            lock.lock();
            while (taken.getCount() > 0) Thread.yield();
            synchronized (monitor) { sink++; }
        });
        while (!lock.isLocked()) Thread.yield();
        Thread east = start("east", () -> { synchronized (monitor) { taken.countDown(); lock.lock(); } });
        await(west, Thread.State.BLOCKED);
        await(east, Thread.State.WAITING);
    }

    static void countedLoop() throws InterruptedException {
        for (int i = 0; i < 20_000; i++) sink += count(10);
        CountDownLatch started = new CountDownLatch(1);
        start("counter", () -> { started.countDown(); sink = count(Integer.MAX_VALUE - 1); });
        started.await();
        Thread.sleep(200);
    }

    static long count(int rounds) {
        long value = 1;
        for (int i = 1; i < rounds; i++) value = Long.MAX_VALUE / (Long.MAX_VALUE / (value % i + i) + 1) + i;
        return value;
    }

    static Thread start(String name, Runnable task) {
        Thread thread = new Thread(null, task, name, 256 * 1024);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }
}
