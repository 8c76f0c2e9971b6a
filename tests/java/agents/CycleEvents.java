// agent: native
// jdk: 8
// vm: -Xms384m -Xmx384m -XX:+UseSerialGC -XX:+ExplicitGCInvokesConcurrent
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import java.util.function.BooleanSupplier;

/** An agent hears of a concurrent cycle what it hears of a full collection. */
public class CycleEvents {
    static class Guest {}

    static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
    /** Too much for a full collection to be short. */
    static final long[][] LIVE = new long[600][10_000];
    static Class<?> guest;

    static native void watchUnloading();
    static native void setTag(Object object, long tag);
    static native long sumOfFreed();
    static native int unloaded();
    static native int pairs();

    public static void main(String[] arguments) throws Exception {
        loadGuest();
        for (int i = 0; i < LIVE.length; i++) setTag(LIVE[i], i + 1);
        System.gc();
        watchUnloading();
        long unloadedBefore = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
        int pairsBefore = pairs();
        for (int i = 0; i < 10; i++) LIVE[i] = null;
        setTag(guest, 1000);
        guest = null;
        System.gc();

        boolean hasCycles = System.getProperty("java.vm.name").startsWith("rjava");
        System.out.println("the expected kind: " + (pairs() - pairsBefore > 1 == hasCycles));
        await("a pair of events for each collection", () -> pairs() == collections());
        await("the dead objects", () -> sumOfFreed() >= 1055);
        System.out.println(sumOfFreed());
        await("the dead class", () -> unloaded() > 0);
        System.out.println(ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > unloadedBefore);
    }

    static void loadGuest() throws Exception {
        URL[] path = {CycleEvents.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            guest = loader.loadClass("CycleEvents$Guest");
        }
    }

    static long collections() {
        return COLLECTORS.stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static void await(String what, BooleanSupplier hasCome) throws InterruptedException {
        while (!hasCome.getAsBoolean()) Thread.sleep(1);
        System.out.println(what);
    }
}
