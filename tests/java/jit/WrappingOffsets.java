// needs: optimizer
// mode: -Xbatch -XX:+VerifyIR
// mode: -Xbatch -XX:+VerifyIR -XX:UseAVX=2
// mode: -Xbatch -XX:+VerifyIR -XX:UseAVX=0
import java.lang.reflect.Field;
import java.util.LinkedHashMap;
import java.util.Map;
import sun.misc.Unsafe;

/** Loops whose int offsets wrap around, from one end of a block of 4 GB to the other. Only a few pages are touched. */
public class WrappingOffsets {
    static final Unsafe U = unsafe();
    static final int COUNT = 300, REACH = 4096;
    static final long HALF = 1L << 31;

    interface Loop {
        long run(long middle, int start, int count);
    }

    static final Map<String, Loop> LOOPS = new LinkedHashMap<>();

    static {
        LOOPS.put("fill", (at, k, n) -> { for (int i = 0; i < n; i++) U.putByte(at + (k + i), (byte) i); return 0; });
        LOOPS.put("sum", (at, k, n) -> { long sum = 0; for (int i = 0; i < n; i++) sum += U.getInt(at + (k + 4 * i)); return sum; });
        LOOPS.put("down", (at, k, n) -> { for (int i = 0; i < n; i++) U.putShort(at + (k + 400 - 2 * i), (short) i); return 0; });
        LOOPS.put("subtracted", (at, k, n) -> { for (int i = 0; i < n; i++) U.putByte(at - (k + i), (byte) i); return 0; });
        LOOPS.put("second counter", (at, k, n) -> { for (int i = 0; i < n; i++, k += 8) U.putLong(at + k, i); return k; });
        LOOPS.put("narrowed", (at, k, n) -> { for (long i = k, end = i + n; i < end; i++) U.putByte(at + (int) i, (byte) i); return 0; });
        LOOPS.put("every other", (at, k, n) -> { int sum = 0; for (int i = 0; i < n; i++) sum += U.getByte(at + (k + 2 * i)); return sum; });
        LOOPS.put("some", (at, k, n) -> { for (int i = 0; i < n; i++) if ((i & 1) == 0) U.putInt(at + (k + 4 * i), i); return 0; });
        // The store comes to lie just ahead of the load only by wrapping.
        LOOPS.put("overlap", (at, k, n) -> { long from = at + k - 2 * HALF - 1; if (k < 1 << 30) from = at; for (int i = 0; i < n; i++) U.putByte(at + (k + i), U.getByte(from + i)); return 0; });
    }

    static Unsafe unsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Gives a hash of what lies around both ends and the middle, and writes a pattern there. */
    static long renew(long middle) {
        long hash = 0;
        for (long place = middle - HALF; place <= middle + HALF; place += HALF) {
            for (int offset = -REACH; offset < REACH; offset += 8) {
                hash = hash * 31 + U.getLong(place + offset);
                U.putLong(place + offset, (place - middle + offset) * 0x9e3779b97f4a7c15L);
            }
        }
        return hash;
    }

    public static void main(String[] args) {
        long block = U.allocateMemory(2 * (HALF + REACH)), middle = block + HALF + REACH;
        LOOPS.forEach((name, loop) -> {
            renew(middle);
            long hash = 0;
            for (int round = 0; round < 3000; round++) {
                loop.run(middle, round % 2 == 0 ? 8 : Integer.MAX_VALUE - 2999, COUNT);
            }
            for (int before = 8; before < 400; before += 8) {
                renew(middle);
                hash = hash * 31 + loop.run(middle, (int) (HALF - before), COUNT) + renew(middle);
            }
            System.out.println(name + " " + hash);
        });
        U.freeMemory(block);
    }
}
