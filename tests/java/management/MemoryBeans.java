// vm: -Xmx64m -XX:+UseSerialGC
// needs: garbage
import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GcInfo;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

public class MemoryBeans {
    static Object held;

    public static void main(String[] args) throws Exception {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        var pools = new TreeMap<String, MemoryPoolMXBean>();
        ManagementFactory.getMemoryPoolMXBeans().forEach(pool -> pools.put(pool.getName(), pool));
        MemoryPoolMXBean old = pools.get("Tenured Gen");
        for (MemoryPoolMXBean pool : pools.values()) {
            if (pool.getType() != MemoryType.HEAP) continue;
            System.out.println(List.of(pool.getName(), new TreeSet<>(List.of(pool.getMemoryManagerNames())),
                    pool.isUsageThresholdSupported(), pool.isCollectionUsageThresholdSupported()));
        }
        System.out.println(memory.getHeapMemoryUsage().getMax() == Runtime.getRuntime().maxMemory());
        System.out.println(memory.getNonHeapMemoryUsage().getUsed() > 0);

        var collectors = ManagementFactory.getPlatformMXBeans(com.sun.management.GarbageCollectorMXBean.class);
        var young = collectors.stream().filter(it -> it.getName().equals("Copy")).findAny().get();
        var full = collectors.stream().filter(it -> it.getName().equals("MarkSweepCompact")).findAny().get();
        BlockingQueue<Notification> collections = new LinkedBlockingQueue<>(), warnings = new LinkedBlockingQueue<>();
        ((NotificationEmitter) full).addNotificationListener((it, none) -> collections.add(it), null, null);
        ((NotificationEmitter) memory).addNotificationListener((it, none) -> warnings.add(it), null, null);
        long count = full.getCollectionCount();
        memory.gc();
        System.out.println(full.getCollectionCount() - count);
        var told = GarbageCollectionNotificationInfo.from((CompositeData) collections.take().getUserData());
        System.out.println(List.of(told.getGcName(), told.getGcAction(), told.getGcCause(), told.getGcInfo().getId() - count));

        old.setUsageThreshold(12 << 20);
        old.setCollectionUsageThreshold(12 << 20);
        System.out.println(old.isUsageThresholdExceeded());
        held = new byte[16 << 20];
        memory.gc();
        Set<String> kinds = new TreeSet<>();
        while (kinds.size() < 2) kinds.add(warnings.take().getType());
        System.out.println(kinds + " " + old.getUsageThresholdCount() + " " + (old.getCollectionUsage().getUsed() >= 16 << 20));

        held = null;
        memory.gc();
        GcInfo last = full.getLastGcInfo();
        long freed = last.getMemoryUsageBeforeGc().get(old.getName()).getUsed() - last.getMemoryUsageAfterGc().get(old.getName()).getUsed();
        System.out.println(List.of(freed > 15 << 20, last.getId() == full.getCollectionCount(), last.containsKey("GcThreadCount")));
        System.out.println(old.getPeakUsage().getUsed() >= 16 << 20);
        old.resetPeakUsage();
        System.out.println(old.getPeakUsage().getUsed() >= 16 << 20);
        for (count = young.getCollectionCount(); young.getCollectionCount() == count; ) held = new byte[1000];
        System.out.println(young.getLastGcInfo().getEndTime() >= last.getEndTime());
    }
}
