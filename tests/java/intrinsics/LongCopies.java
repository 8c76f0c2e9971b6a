// vm: -Xmx256m
// mode: -Xbatch -XX:OptimizeThreshold=300 -XX:+VerifyIR
// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=1
// needs: compiler

import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.CRC32;
import sun.misc.Unsafe;

/** Copies that are done in pieces, in code that has only seen short ones, while another thread has the arrays moved. */
public class LongCopies {
    /** The bytes of a piece. */
    static final int PIECE = 2 << 20;
    static volatile boolean isOver;

    static void bytes(byte[] array, int from, int to, int count) {
        System.arraycopy(array, from, array, to, count);
    }

    static void longs(long[] array, int from, int to, int count) {
        System.arraycopy(array, from, array, to, count);
    }

    static void any(Object source, int from, Object target, int to, int count) {
        System.arraycopy(source, from, target, to, count);
    }

    static long[] cloned(long[] array) {
        return array.clone();
    }

    static Object[] cloned(Object[] array) {
        return array.clone();
    }

    static byte[] resized(byte[] array, int length) {
        return Arrays.copyOf(array, length);
    }

    static byte[] someBytes(int length) {
        byte[] array = new byte[length];
        for (int at = 0; at < length; at++) {
            array[at] = (byte) (at % 251);
        }
        return array;
    }

    static long sum(byte[] array) {
        CRC32 sum = new CRC32();
        sum.update(array, 0, array.length);
        return sum.getValue();
    }

    /** Each operation, on arrays of that many bytes and a few more. */
    static String round(int size, int shift) {
        int from = Math.max(-shift, 0), to = Math.max(shift, 0), room = Math.abs(shift);
        byte[] bytes = someBytes(size + room);
        bytes(bytes, from, to, size);
        any(bytes, from, bytes, to, size);
        long[] longs = new long[size / 8 + room];
        Arrays.setAll(longs, at -> at * 0x9e3779b97f4a7c15L);
        longs(longs, from, to, size / 8);
        Object[] boxes = new Object[size / 4 + room];
        Arrays.setAll(boxes, at -> at % 1009 == 0 ? (Object) at : null);
        any(boxes, from, boxes, to, size / 4);
        return sum(resized(bytes, bytes.length + shift)) + " " + Arrays.hashCode(cloned(longs)) + " "
                + Arrays.hashCode(cloned(boxes));
    }

    static void failures() {
        Object[] source = new Object[300_000];
        for (int bad : new int[] {0, 65_535, 65_536, 65_537, 299_999}) {
            Arrays.fill(source, "text");
            source[bad] = 1;
            String[] target = new String[source.length + 1];
            try {
                any(source, 0, target, 1, source.length);
            } catch (ArrayStoreException e) {
                System.out.println(Arrays.asList(target).lastIndexOf("text") + " " + e.getMessage());
            }
        }
        byte[] bytes = someBytes(2 * PIECE);
        for (int count : new int[] {2 * PIECE, -1, Integer.MAX_VALUE}) {
            try {
                bytes(bytes, 0, 1, count);
            } catch (IndexOutOfBoundsException e) {
                System.out.println(sum(bytes) + " " + e.getMessage());
            }
        }
    }

    static void rawMemory() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        int size = 2 * PIECE + 13, base = Unsafe.ARRAY_BYTE_BASE_OFFSET;
        for (int shift : new int[] {-9, 8, PIECE + 1}) {
            byte[] bytes = someBytes(size + 2 * PIECE);
            unsafe.copyMemory(bytes, base + 9, bytes, base + 9 + shift, size);
            System.out.print(sum(bytes) + " ");
            unsafe.setMemory(bytes, base + 3, size, (byte) shift);
            long block = unsafe.reallocateMemory(unsafe.allocateMemory(16), size);
            unsafe.copyMemory(bytes, base + 100, null, block, size);
            unsafe.copyMemory(null, block, bytes, base + PIECE, size);
            unsafe.freeMemory(block);
            System.out.println(sum(bytes));
        }
        for (int count = 0; count < 300; count++) {
            unsafe.freeMemory(unsafe.allocateMemory(count % 100 == 99 ? size : 16));
        }
        int[] swapped = new int[size / 4];
        ByteBuffer direct = ByteBuffer.allocateDirect(size).put(someBytes(size)).order(ByteOrder.BIG_ENDIAN);
        direct.position(1);
        direct.asIntBuffer().get(swapped);
        System.out.println(Arrays.hashCode(swapped));
    }

    /** Leaves refuse these once they are long. */
    static String texts(int length) {
        char[] chars = new char[length];
        Arrays.fill(chars, 'a');
        chars[length - 2] = '\u00e9';
        String narrow = new String(chars);
        chars[length - 1] = '\u20ac';
        String wide = new String(chars), again = new String(wide.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
        return narrow.indexOf('\u00e9') + " " + wide.indexOf("a\u00e9") + " " + narrow.compareTo(wide) + " " + wide.equals(again)
                + " " + again.hashCode() + " " + Arrays.equals(narrow.toCharArray(), chars);
    }

    /** What is sought, and a sequence of four bytes, lie across the end of a leaf's first piece. */
    static String borders(int border, int offset) {
        String start = "a".repeat(border - offset);
        byte[] encoded = ("\u20ac" + start.substring(0, border / 4 - 3 - offset) + "\ud83d\ude00\u00e9").getBytes(StandardCharsets.UTF_8);
        return (start + "bcde").indexOf("bcd") + " " + new String(encoded, StandardCharsets.UTF_8).hashCode();
    }

    public static void main(String[] args) throws Exception {
        for (int count = 0; count < 3000; count++) {
            round(64, count % 2 == 0 ? 3 : -3);
            texts(40);
            borders(64, 1);
        }
        for (int offset = 0; offset < 5; offset++) {
            System.out.println(borders(PIECE, offset));
        }
        Thread disturber = new Thread(() -> {
            while (!isOver) {
                long start = System.nanoTime();
                System.gc();
                LockSupport.parkNanos(System.nanoTime() - start);
            }
        });
        disturber.start();
        for (int size : new int[] {PIECE, PIECE + 8, 2 * PIECE + 24}) {
            System.out.println(round(size, 1) + " " + round(size, -1));
        }
        System.out.println(round(2 * PIECE, PIECE / 8 + 1));
        // So often that the code is replaced by one that expects them.
        byte[] bytes = someBytes(PIECE + 2);
        long[] longs = new long[PIECE / 8 + 2];
        for (int count = 0; count < 8000; count++) {
            boolean isLong = count % 100 == 0;
            longs[0] = count;
            bytes(bytes, 0, 1, isLong ? PIECE + 1 : 9);
            any(longs, 0, longs, 1, isLong ? PIECE / 8 + 1 : 9);
            longs[1] += cloned(isLong ? longs : new long[9]).length;
        }
        System.out.println(sum(bytes) + " " + Arrays.hashCode(longs));
        failures();
        rawMemory();
        System.out.println(texts(PIECE + 1));
        isOver = true;
    }
}
