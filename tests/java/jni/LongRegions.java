// vm: -Xmx256m
// needs: compiler

import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** JNI's functions on arrays and strings that take several pieces, while another thread has them moved. */
public class LongRegions {
    static volatile boolean isOver;

    static native void shift(int[] array, int from, int to, int count);

    static native void increment(long[] array);

    static native Object[] filled(int length, Object element);

    static native String copy(String text, boolean asUtf);

    static native String part(String text, int start, int length, boolean asUtf);

    static native int utfLength(String text);

    public static void main(String[] args) {
        System.loadLibrary("LongRegions");
        Thread disturber = new Thread(() -> {
            while (!isOver) {
                long start = System.nanoTime();
                System.gc();
                LockSupport.parkNanos(System.nanoTime() - start);
            }
        });
        disturber.start();
        int[] ints = new int[1_300_000];
        Arrays.setAll(ints, at -> at * at);
        shift(ints, 3, 70_001, 1_200_000);
        long[] longs = new long[600_001];
        Arrays.setAll(longs, at -> at);
        increment(longs);
        System.out.println(Arrays.hashCode(ints) + " " + Arrays.hashCode(longs) + " " + Arrays.hashCode(filled(200_001, "x")));
        // A pair of surrogates lies across some borders.
        for (String unit : new String[] {"plain", "caf\u00e9\0", "a\ud83d\ude00"}) {
            String text = unit.repeat(450_000);
            System.out.println(utfLength(text));
            for (boolean asUtf : new boolean[] {false, true}) {
                System.out.println(copy(text, asUtf).equals(text) + " " + part(text, 7, 200_003, asUtf).hashCode());
            }
        }
        isOver = true;
    }
}
