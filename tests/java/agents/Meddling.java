// agent: native
// jdk: 8
// javac: -g
// mode: -Xcomp
// mode: -XX:StressGC=50 -XX:+VerifyHeap

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.IntBinaryOperator;

/** Locals, popped frames and early returns, at breakpoints and in another thread that runs compiled code. */
public class Meddling {
    static final int READ = 0, WRITE = 1, POP = 2, RETURN = 3, RETURN_AND_STOP = 4;
    static final Object LOCK = new Object();

    static int calls;
    static volatile int entries;
    static volatile long rounds;

    /** Does that at the next breakpoint in the method. */
    static native void meddle(String method, int line, int how, Object value);

    static native void popAtThrow();

    /** Suspends the thread and, if it is in `spin` itself, does that. */
    static native boolean meddleWith(Thread thread, int how);

    static native void popBlocked(Thread blocked);

    static native void refusals(Thread running);

    String mixed(int small, long big, String text) {
        double half = big / 2.0;
        float third = small / 3f;
        return small + " " + big + " " + text + " " + half + " " + third;
    }

    static String outer(int small) {
        Object unused = "kept";
        return new Meddling().mixed(small, 7, "text") + " " + small;
    }

    static int locked(int first, int second) {
        synchronized (LOCK) {
            calls++;
            first += 10;
            return first + second;
        }
    }

    static CharSequence named() {
        try {
            return "own";
        } finally {
            calls++;
        }
    }

    static int divide(int by) {
        by += calls++;
        return 12 / by;
    }

    static int spin(int limit) {
        entries++;
        int count = 0;
        while (limit > 0) rounds = ++count;
        return limit;
    }

    static void inOtherThread(int how) throws Exception {
        rounds = 0;
        Thread thread = new Thread(() -> System.out.println("spin gave " + spin(1)));
        thread.start();
        while (rounds < 300_000) Thread.yield();
        if (how == WRITE) refusals(thread);
        while (!meddleWith(thread, how)) Thread.yield();
        if (how == POP) {
            while (entries < 4) Thread.yield();
            while (!meddleWith(thread, RETURN)) Thread.yield();
        }
        thread.join();
    }

    /** The exception is asked for while the frame has yet to end, and must not be lost with it. */
    static void stopAfterReturn() throws Exception {
        rounds = 0;
        Thread thread = new Thread(() -> {
            try {
                spin(1);
                while (true) Thread.yield();
            } catch (IllegalStateException stopped) {
                System.out.println("stopped");
            }
        });
        thread.start();
        while (rounds < 1000 || !meddleWith(thread, RETURN_AND_STOP)) Thread.yield();
        thread.join();
    }

    static void report(Object result) {
        System.out.println(result + " after " + calls + " calls, locked: " + Thread.holdsLock(LOCK));
        calls = 0;
    }

    public static void main(String[] args) throws Throwable {
        IntBinaryOperator reference = Meddling::locked;
        MethodType type = MethodType.methodType(int.class, int.class, int.class);
        MethodHandle handle = MethodHandles.lookup().findStatic(Meddling.class, "locked", type);
        for (int i = 0; i < 10_000; i++) {
            outer(reference.applyAsInt(i, 1) + (int) handle.invokeExact(i, 2) + named().length() + divide(1));
        }
        calls = 0;

        meddle("mixed", 2, READ, null);
        report(outer(3));
        meddle("mixed", 2, WRITE, "other");
        report(outer(3));

        meddle("locked", 3, POP, null);
        report(100 + locked(1, 2));
        meddle("locked", 3, POP, null);
        report(reference.applyAsInt(1, 2));
        meddle("locked", 3, POP, null);
        report((int) handle.invokeExact(1, 2));
        meddle("locked", 3, RETURN, null);
        report(100 + locked(1, 2));
        meddle("named", 0, RETURN, new StringBuilder("forced"));
        report(named());
        popAtThrow();
        report(divide(0));

        for (int how : new int[] {WRITE, RETURN, POP}) inOtherThread(how);
        stopAfterReturn();

        Thread blocked = new Thread(() -> locked(1, 2));
        synchronized (LOCK) {
            blocked.start();
            while (blocked.getState() != Thread.State.BLOCKED) Thread.yield();
            popBlocked(blocked);
        }
    }
}
