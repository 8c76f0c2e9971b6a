// needs: compiler
// mode: -XX:StressDeopt=300
// mode: -Xbatch -XX:+VerifyIR
import java.util.function.BiConsumer;

/** Code whose locks were merged, nested or removed is left for the interpreter, while the thread keeps the monitor. */
public class LocksLeftOut {
    static class Counter {
        int value;

        synchronized void increment() { value++; }
    }

    static final StringBuilder seen = new StringBuilder();
    static Object escaped;

    static void look(Object... monitors) {
        for (Object monitor : monitors) seen.append(Thread.holdsLock(monitor) ? " held" : " free");
        escaped = monitors[0];
    }

    static void merged(Counter counter, boolean isRare) {
        counter.increment();
        if (isRare) look(counter);
        counter.increment();
    }

    static void mergedTwice(Counter counter, boolean isRare) {
        synchronized (seen) { counter.increment(); }
        if (isRare) look(counter, seen);
        synchronized (seen) { counter.increment(); }
    }

    static void mergedAroundThrow(Counter counter, boolean isRare) {
        try {
            counter.increment();
            counter.value /= isRare ? 0 : 1;
            counter.increment();
        } catch (ArithmeticException e) {
            look(counter);
        }
    }

    static void nested(Counter counter, boolean isRare) {
        synchronized (counter) {
            synchronized (counter) {
                if (isRare) look(counter);
            }
            if (isRare) look(counter);
        }
    }

    static void takenWhileNested(Counter counter, boolean isRare) {
        synchronized (counter) {
            synchronized (counter) {
                if (isRare) blockAnother(counter);
            }
            if (isRare) look(counter);
        }
    }

    static void removed(Counter counter, boolean isRare) {
        Counter local = new Counter();
        synchronized (local) {
            synchronized (counter) {
                synchronized (local) {
                    if (isRare) look(local, counter);
                }
            }
            if (isRare) look(local, counter);
        }
    }

    static void boxed(Counter counter, boolean isRare) {
        Object box = Integer.valueOf(counter.value & 1);
        synchronized (box) {
            synchronized (box) {
                if (isRare) look(box);
            }
        }
    }

    static Thread enterElsewhere(Object monitor) {
        Thread other = new Thread(() -> {
            synchronized (monitor) { escaped = monitor; }
        });
        other.start();
        return other;
    }

    static void blockAnother(Object monitor) {
        Thread other = enterElsewhere(monitor);
        while (other.getState() != Thread.State.BLOCKED) Thread.yield();
    }

    static void run(String name, BiConsumer<Counter, Boolean> scene) throws InterruptedException {
        Counter counter = new Counter();
        for (int i = 0; i < 200_000; i++) scene.accept(counter, false);
        scene.accept(counter, true);
        look(escaped, counter);
        enterElsewhere(escaped).join();
        enterElsewhere(counter).join();
        System.out.println(name + seen + " " + counter.value);
        seen.setLength(0);
    }

    public static void main(String[] args) throws InterruptedException {
        run("merged", LocksLeftOut::merged);
        run("merged twice", LocksLeftOut::mergedTwice);
        run("merged around a throw", LocksLeftOut::mergedAroundThrow);
        run("nested", LocksLeftOut::nested);
        run("removed", LocksLeftOut::removed);
        run("boxed", LocksLeftOut::boxed);
        run("taken while nested", LocksLeftOut::takenWhileNested);
    }
}
