// vm: -Xmx64m -XX:+UseG1GC

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;

/** Dashboards show the sum of the limits that the heap's pools have. */
public class PoolLimits {
    public static void main(String[] args) {
        long sum = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP)
            .mapToLong(pool -> pool.getUsage().getMax())
            .filter(limit -> limit != -1)
            .sum();
        System.out.println(sum + " of " + Runtime.getRuntime().maxMemory());
    }
}
