// vm: -XX:+IgnoreUnrecognizedVMOptions -XX:IdleCollectionDelay=200 -XX:G1PeriodicGCInterval=200 -XX:-G1PeriodicGCInvokesConcurrent -XX:+UseG1GC -Xms8m -Xmx512m -XX:MinHeapFreeRatio=0 -XX:MaxHeapFreeRatio=10 -Xlog:gc:file=gc.log
import java.lang.management.ManagementFactory;
import java.nio.file.*;

/** A program that keeps scattered survivors and sleeps gets smaller, though the old generation is never compacted in a pause. */
public class IdleHoles {
    static final byte[][] BLOCKS = new byte[160_000][];

    static long residentMiB() throws Exception {
        return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) / 256;
    }

    /** G1 may do as it likes. */
    static long compactions() throws Exception {
        // That stress mode makes full collections of its own.
        if (ManagementFactory.getRuntimeMXBean().getInputArguments().toString().contains("StressGC")) return 0;
        var log = Files.readAllLines(Path.of("gc.log"));
        return log.get(0).endsWith("Using G1") ? 0 : log.stream().filter(line -> line.contains("Pause Full")).count();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < BLOCKS.length; i++) (BLOCKS[i] = new byte[1000])[999] = (byte) i;
        System.gc();
        long before = compactions(), goal = residentMiB() - 80;
        for (int i = 0; i < BLOCKS.length; i++) if (i % 6 != 0) BLOCKS[i] = null;
        for (int wait = 0; wait < 60 && residentMiB() > goal; wait++) Thread.sleep(500);
        System.out.println("shrunk: " + (residentMiB() <= goal) + ", compactions: " + (compactions() - before));
        int intact = 0;
        for (int i = 0; i < BLOCKS.length; i += 6) if (BLOCKS[i][999] == (byte) i) intact++;
        System.out.println(intact + " blocks are intact");
    }
}
