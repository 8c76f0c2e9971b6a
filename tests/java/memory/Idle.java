// vm: -XX:+IgnoreUnrecognizedVMOptions -XX:IdleCollectionDelay=200 -XX:G1PeriodicGCInterval=200 -XX:+UseG1GC -Xms8m
import java.nio.file.*;
import java.util.*;

/** A program that drops its data and sleeps gets smaller. */
public class Idle {
    static long residentMiB() throws Exception {
        return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) / 256;
    }

    public static void main(String[] args) throws Exception {
        var blocks = new ArrayList<byte[]>();
        while (blocks.size() < 2000) {
            var block = new byte[64 << 10];
            Arrays.fill(block, (byte) 1);
            blocks.add(block);
        }
        long goal = residentMiB() - 80;
        blocks.clear();
        for (int wait = 0; wait < 60 && residentMiB() > goal; wait++) Thread.sleep(500);
        System.out.println("shrunk: " + (residentMiB() <= goal));
    }
}
