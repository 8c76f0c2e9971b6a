import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/** Watches the heap grow and shrink. Add -verbose:gc to see each collection. */
public class HeapStatistics {
    private static final int MIB = 1 << 20;
    private static final List<byte[]> KEPT = new ArrayList<>();
    private static byte[] garbage;

    public static void main(String[] args) {
        System.out.printf("%-24s %6s %10s %6s  (MiB)%n", "", "used", "committed", "limit");
        report("at start");

        for (int i = 0; i < 32 * 1024; i++) {
            KEPT.add(new byte[1024]);
        }
        report("keeping 32 MiB");

        for (int i = 0; i < 256 * 1024; i++) {
            garbage = new byte[1024];
        }
        report("after 256 MiB of garbage");

        WeakReference<byte[]> sample = new WeakReference<>(KEPT.get(0));
        KEPT.clear();
        System.gc();
        report("dropped and collected");
        System.out.println("weak reference cleared: " + (sample.get() == null));
    }

    private static void report(String moment) {
        Runtime runtime = Runtime.getRuntime();
        long committed = runtime.totalMemory();
        long used = committed - runtime.freeMemory();
        System.out.printf("%-24s %6d %10d %6d%n", moment, used / MIB, committed / MIB, runtime.maxMemory() / MIB);
    }
}
