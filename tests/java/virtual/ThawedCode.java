// jdk: 21
// needs: compiler
// vm: -Xbatch -Xmn256m
// mode: -XX:ReservedCodeCacheSize=512k
import java.lang.invoke.*;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Invalid code that parked threads have kept in a crowded cache is freed after them, while the heap needs no collection. */
public class ThawedCode {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final MemoryPoolMXBean CODE =
            ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().startsWith("Code")).findFirst().get();
    static final Runnable[] NO_PAUSES = {() -> {}, () -> {}, () -> {}};
    static volatile boolean mayGo;
    static int sum;

    /** Most of its optimized code is the library's, inlined. */
    static class Work implements Consumer<Runnable> {
        final Map<Integer, Integer> map = new HashMap<>();

        public void accept(Runnable pause) {
            try {
                map.put(1, (int) CURRENT.invokeExact());
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
            pause.run();
            sum += new StringBuilder().append(map.get(1)).append('x').append(map.remove(1)).toString().length();
        }
    }

    @SuppressWarnings("unchecked")
    static Consumer<Runnable> hotCopy(byte[] bytes) throws Exception {
        var lookup = MethodHandles.lookup().defineHiddenClass(bytes, true, MethodHandles.Lookup.ClassOption.STRONG);
        var work = (Consumer<Runnable>) lookup.lookupClass().getDeclaredConstructor().newInstance();
        for (int call = 0; call < 10_000; call++) work.accept(NO_PAUSES[call % 3]);
        return work;
    }

    static long used() {
        return CODE.getUsage().getUsed();
    }

    public static void main(String[] args) throws Exception {
        long limit = CODE.getUsage().getMax();
        boolean isSmall = limit < 1 << 20;
        byte[] bytes = ThawedCode.class.getResourceAsStream("ThawedCode$Work.class").readAllBytes();
        List<Thread> parked = new ArrayList<>();
        while (parked.size() < 3 || isSmall && used() < limit / 16 * 15) {
            Consumer<Runnable> work = hotCopy(bytes);
            Thread thread = Thread.startVirtualThread(() -> work.accept(() -> {
                while (!mayGo) LockSupport.park();
            }));
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
            parked.add(thread);
        }
        System.gc();
        SITE.setTarget(MethodHandles.constant(int.class, 1));
        mayGo = true;
        for (Thread thread : parked) LockSupport.unpark(thread);
        for (Thread thread : parked) thread.join();
        boolean hasShrunk = !isSmall;
        for (int copy = 0; !hasShrunk && copy < 2000; copy++) {
            long before = used();
            hotCopy(bytes);
            hasShrunk = used() < before - limit / 64;
        }
        System.out.println("there is room again: " + hasShrunk);
    }
}
