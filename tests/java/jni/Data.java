// vm: -Xmx32m
import java.nio.*;
import java.util.*;

/** Strings, arrays, buffers, references and exceptions, as C sees them. */
public class Data {
    static native String bytesOf(String text);
    static native String[] copies(String text);
    static native String stringRegion(String text, int start, int length);
    static native Object[] newArrays();
    static native void release(int[] values, int mode);
    static native void reverse(double[] values, int start, int length);
    static native void store(Object[] array, int index, Object value);
    static native long sumCritically(long[] values);
    static native ByteBuffer wrap();
    static native String inspect(Object buffer);
    static native String referenceKinds(Object object);
    static native int walk(Object[] chain, int steps);
    static native String frames(int rounds);
    static native void remember(Object object, boolean strongly);
    static native Object recall(boolean strongly);
    static native void forget();
    static native void raise(String type, String message);
    static native Throwable capture(Runnable action);
    static native void keepPending(Runnable failing);
    static native int monitor(Object object, boolean enter);
    static native Class<?> define(String name, ClassLoader loader, byte[] bytes);

    static class Defined {}

    static void attempt(Runnable action) {
        try {
            action.run();
            System.out.println("no error");
        } catch (Throwable error) {
            System.out.println(error);
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("Data");
        for (String text : List.of("", "plain", "a\0\u00e9", "\u20ac\ud83d\ude00\ud800")) {
            System.out.println(bytesOf(text) + Arrays.stream(copies(text)).map(text::equals).toList());
        }
        System.out.println(stringRegion("a\u20acbcd", 2, 2));
        attempt(() -> stringRegion("abc", 2, 2));
        System.out.println(Arrays.deepToString(newArrays()));
        for (int mode = 0; mode < 3; mode++) {
            int[] values = {1, 2};
            release(values, mode);
            System.out.println(Arrays.toString(values));
        }
        double[] reals = {1, 2, 3, 4};
        reverse(reals, 1, 3);
        System.out.println(Arrays.toString(reals));
        attempt(() -> reverse(reals, 2, 3));
        attempt(() -> reverse(reals, 0, -1));
        attempt(() -> store(new String[1], 1, "x"));
        attempt(() -> store(new String[1], 0, 5));
        attempt(() -> store(new String[1][], 0, 5));
        criticalSections();
        ByteBuffer wrapped = wrap();
        System.out.println(wrapped + " " + (char) wrapped.get(1) + " " + inspect(wrapped.position(2).slice()));
        System.out.println(inspect(ByteBuffer.allocate(4)) + ", " + inspect("no buffer"));
        references();
        exceptions();
        Object lock = new Object();
        System.out.println(List.of(monitor(lock, true), Thread.holdsLock(lock), monitor(lock, false), Thread.holdsLock(lock)));
        try {
            monitor(lock, false);
        } catch (IllegalMonitorStateException expected) {
            System.out.println("not the owner");
        }
        byte[] bytes = Data.class.getResourceAsStream("Data$Defined.class").readAllBytes();
        ClassLoader loader = new ClassLoader() {};
        System.out.println(define("Data$Defined", loader, bytes).getClassLoader() == loader);
        attempt(() -> define("Other", loader, bytes));
    }

    static void criticalSections() throws InterruptedException {
        Thread collector = new Thread(() -> {
            for (int round = 0; round < 10; round++) System.gc();
        });
        collector.start();
        boolean allRight = true;
        do {
            long[] values = new long[1000];
            Arrays.fill(values, 3);
            allRight &= sumCritically(values) == 3000 && values[0] == -1;
        } while (collector.isAlive());
        System.out.println("critical " + allRight);
    }

    static void references() {
        System.out.println(referenceKinds("x"));
        Object[] ring = new Object[1];
        ring[0] = new Object[] {ring};
        System.out.println("slots used again: " + (walk(ring, 100_000) < 200));
        System.out.println(frames(200));
        remember(new StringBuilder("strong"), true);
        Object held = new StringBuilder("weak");
        remember(held, false);
        System.gc();
        System.out.println(recall(true) + " " + (recall(false) == held));
        remember(recall(true), false);
        forget();
        System.gc();
        System.out.println(recall(false));
    }

    static void exceptions() {
        attempt(() -> raise("java/io/IOException", "from C"));
        attempt(() -> raise("java/lang/IllegalStateException", null));
        attempt(() -> raise("no/Such", "never"));
        attempt(() -> raise("java.lang.Error", "never"));
        System.out.println(capture(() -> { throw new ArithmeticException("caught in C"); }) + " " + capture(() -> {}));
        attempt(() -> keepPending(() -> { throw new IllegalArgumentException("still pending"); }));
    }
}
