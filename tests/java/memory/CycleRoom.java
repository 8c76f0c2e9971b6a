// vm: -Xmx128m -XX:+ExplicitGCInvokesConcurrent -XX:+IgnoreUnrecognizedVMOptions -XX:+UseG1GC
// mode: -XX:+StressCycles -XX:+VerifyHeap
import java.util.*;

/** Huge arrays come and go while cycles run. Holes are no reason for an OutOfMemoryError, but a leak is. */
public class CycleRoom {
    static final byte[][] BLOCKS = new byte[80_000][];
    static volatile boolean done;

    public static void main(String[] args) throws Exception {
        fill(24_000);
        hugeArrays();
        fill(BLOCKS.length);
        System.gc();
        for (int i = 0; i < BLOCKS.length; i++) if (i % 3 != 0) BLOCKS[i] = null;
        System.gc();
        System.out.println("room for " + new byte[70 << 20].length);
        System.out.println("the leak ends in " + leak());
        System.gc();
        int intact = 0;
        for (int i = 0; i < BLOCKS.length; i += 3) if (BLOCKS[i][999] == (byte) i) intact++;
        System.out.println(intact + " blocks are intact, room for " + new byte[40 << 20].length);
    }

    static void fill(int count) {
        for (int i = 0; i < count; i++) {
            if (BLOCKS[i] == null) (BLOCKS[i] = new byte[1000])[999] = (byte) i;
        }
    }

    /** Each array takes the blocks over from the one before, and lies where earlier ones have left their bits. */
    static void hugeArrays() throws Exception {
        var collector = new Thread(() -> {
            while (!done) System.gc();
        });
        collector.start();
        Object[] holder = Arrays.copyOf(BLOCKS, 24_000, Object[].class);
        Arrays.fill(BLOCKS, null);
        int dirty = 0;
        for (int round = 0; round < 16; round++) {
            holder = round % 2 == 0 ? Arrays.copyOf(holder, 1_500_000 + 1001 * round) : holder.clone();
            var numbers = new long[1_000_000 + 333 * round];
            for (int i = 0; i < numbers.length; i += 61) if (numbers[i] != 0 || holder[24_000 + i] != null) dirty++;
            for (int i = 0; i < numbers.length; i += 61) numbers[i] = -1;
        }
        done = true;
        collector.join();
        System.arraycopy(holder, 0, BLOCKS, 0, 24_000);
        System.out.println(dirty + " elements of new arrays were not zero");
    }

    static String leak() {
        try {
            for (Object[] chain = null; ; ) chain = new Object[] {chain, new byte[20_000]};
        } catch (OutOfMemoryError e) {
            return e.getClass().getName();
        }
    }
}
