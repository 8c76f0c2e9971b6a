// needs: optimizer

import java.util.Objects;
import java.util.function.IntToLongFunction;

/** Loops whose limits or indices lie so far out that a sum of them wraps around. */
public class FarLimits {
    static final int[] NUMBERS = new int[100];

    static long doubledIndex(int[] array, int stop) {
        long sum = 0;
        for (long i = 0; i < Long.MAX_VALUE; i++) {
            sum += array[(int) (i * 2)];
            if (i == stop) break;
        }
        return sum;
    }

    static long byteOffset(long size, int stop) {
        long sum = 0;
        for (long i = 0; i < Long.MAX_VALUE; i++) {
            sum += Objects.checkIndex(i * 8, size);
            if (i == stop) break;
        }
        return sum;
    }

    static long wholeRange(int[] array, int stop) {
        long sum = 0;
        int position = 0;
        for (long i = Long.MIN_VALUE; i < Long.MAX_VALUE - 8; i += 2) {
            sum += array[position];
            if (position++ == stop) break;
        }
        return sum;
    }

    /** Each element is made from the one before it. */
    static void wrappedNeighbours(int[] array, int from, int to) {
        for (int i = from; i < to; i++) {
            array[i + Integer.MIN_VALUE] = array[i + Integer.MAX_VALUE] + 1;
        }
    }

    static void check(String name, IntToLongFunction loop) {
        long sum = 0;
        for (int round = 0; round < 30_000; round++) sum += loop.applyAsLong(40);
        try {
            System.out.println(name + " " + sum + " " + loop.applyAsLong(200));
        } catch (IndexOutOfBoundsException e) {
            System.out.println(name + " " + sum + " " + e.getMessage());
        }
    }

    public static void main(String[] args) {
        check("doubled index", stop -> doubledIndex(NUMBERS, stop));
        check("byte offset", stop -> byteOffset(800, stop));
        check("whole range", stop -> wholeRange(NUMBERS, stop));
        long sum = 0;
        for (int round = 0; round < 30_000; round++) {
            int[] array = new int[200];
            wrappedNeighbours(array, Integer.MIN_VALUE + 1, Integer.MIN_VALUE + array.length);
            sum += array[array.length - 1];
        }
        System.out.println("wrapped neighbours " + sum);
    }
}
