import com.sun.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.util.List;
import java.util.Map;

/** Causes collections. For each kind it prints their number, and the KiB in use before and after the last. */
public class Churn {
    static final Object[] KEPT = new Object[600];

    public static void main(String[] args) {
        List<GarbageCollectorMXBean> collectors = ManagementFactory.getPlatformMXBeans(GarbageCollectorMXBean.class);
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 6000; i++) {
                KEPT[i % KEPT.length] = new byte[10_000];
            }
            System.gc();
        }
        for (GarbageCollectorMXBean collector : collectors) {
            System.out.print(collector.getCollectionCount());
            System.out.print(' ');
            System.out.print(heap(collector.getLastGcInfo().getMemoryUsageBeforeGc()));
            System.out.print(' ');
            System.out.println(heap(collector.getLastGcInfo().getMemoryUsageAfterGc()));
        }
    }

    static long heap(Map<String, MemoryUsage> pools) {
        long bytes = 0;
        for (Map.Entry<String, MemoryUsage> pool : pools.entrySet()) {
            if (pool.getKey().endsWith(" Space") && !pool.getKey().contains("Class") || pool.getKey().endsWith(" Gen")) {
                bytes += pool.getValue().getUsed();
            }
        }
        return bytes >> 10;
    }
}
