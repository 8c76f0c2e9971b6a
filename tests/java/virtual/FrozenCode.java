// jdk: 21
// needs: compiler
// vm: -Xbatch
import java.lang.invoke.*;
import java.util.concurrent.locks.LockSupport;

/** Invalid code is not freed while a parked thread has a frame of it. */
public class FrozenCode {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static volatile boolean mayGo;

    static void awaitLeave(int round) {
        while (round < 0 && !mayGo) LockSupport.park();
    }

    static Runnable[] pauses = {() -> awaitLeave(0), () -> awaitLeave(1), () -> awaitLeave(2), () -> awaitLeave(-1)};

    static int around(Runnable pause) {
        try {
            int before = (int) CURRENT.invokeExact();
            pause.run();
            return 1000 * before + (int) CURRENT.invokeExact();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        Thread[] parked = new Thread[4];
        int[] results = new int[parked.length];
        for (int round = 0; round < parked.length; round++) {
            for (int i = 0; i < 30_000; i++) around(pauses[i % 3]);
            int index = round;
            parked[round] = Thread.startVirtualThread(() -> results[index] = around(pauses[3]));
            while (parked[round].getState() != Thread.State.WAITING) Thread.sleep(1);
            System.gc();
            SITE.setTarget(MethodHandles.constant(int.class, round + 1));
        }
        mayGo = true;
        for (Thread thread : parked) LockSupport.unpark(thread);
        for (Thread thread : parked) thread.join();
        System.out.println(java.util.Arrays.toString(results));
    }
}
