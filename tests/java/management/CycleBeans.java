// vm: -Xms384m -Xmx384m -XX:+UseSerialGC -XX:+ExplicitGCInvokesConcurrent --add-opens java.rmi/sun.rmi.transport=ALL-UNNAMED
// needs: garbage
import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GcInfo;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

/** The beans tell of a concurrent cycle what they tell of a full collection. */
public class CycleBeans {
    static final String OLD = "Tenured Gen";
    /** 76 MiB: even half of it is too much for a full collection to be short. */
    static final long[][] LIVE = new long[1000][10_000];

    public static void main(String[] args) throws Exception {
        var old = ManagementFactory.getMemoryPoolMXBeans().stream().filter(it -> it.getName().equals(OLD)).findAny().get();
        var collector = ManagementFactory.getPlatformMXBeans(com.sun.management.GarbageCollectorMXBean.class).stream()
                .filter(it -> List.of(it.getMemoryPoolNames()).contains(OLD)).findAny().get();
        var inspectionAge = Class.forName("sun.rmi.transport.GC").getMethod("maxObjectInspectionAge");
        inspectionAge.setAccessible(true);
        System.gc();
        System.out.println(collector.getName() + " " + (old.getCollectionUsage().getUsed() > 76 << 20));

        BlockingQueue<Notification> collections = new LinkedBlockingQueue<>(), warnings = new LinkedBlockingQueue<>();
        ((NotificationEmitter) collector).addNotificationListener((it, none) -> collections.add(it), null, null);
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((it, none) -> warnings.add(it), null, null);
        old.setCollectionUsageThreshold(30 << 20);
        Arrays.fill(LIVE, 0, LIVE.length / 2, null);
        Thread.sleep(20);
        long count = collector.getCollectionCount(), began = System.nanoTime();
        System.gc();
        System.out.println("inspected since: " + ((long) inspectionAge.invoke(null) <= (System.nanoTime() - began) / 1_000_000 + 2));

        var told = GarbageCollectionNotificationInfo.from((CompositeData) collections.take().getUserData());
        boolean hasCycles = System.getProperty("java.vm.name").startsWith("rjava");
        System.out.println("the expected kind: " + told.getGcCause().equals(hasCycles ? "End of Marking" : "System.gc()"));
        GcInfo info = told.getGcInfo();
        System.out.println(List.of(told.getGcName(), told.getGcAction(), info.getId() - count));
        System.out.println("before: " + (info.getMemoryUsageBeforeGc().get(OLD).getUsed() > 76 << 20));
        System.out.println("after: " + isHalf(info.getMemoryUsageAfterGc().get(OLD)));
        System.out.println("last: " + isHalf(collector.getLastGcInfo().getMemoryUsageAfterGc().get(OLD)));
        System.out.println("pool: " + isHalf(old.getCollectionUsage()) + " " + (old.getPeakUsage().getUsed() > 76 << 20));
        Notification warning = warnings.take();
        System.out.println(warning.getType() + " " + isHalf(MemoryNotificationInfo.from((CompositeData) warning.getUserData()).getUsage()));
    }

    /** HotSpot leaves some dead objects in place, up to a twentieth of the generation. */
    static boolean isHalf(MemoryUsage usage) {
        return 38 << 20 < usage.getUsed() && usage.getUsed() < 60 << 20;
    }
}
