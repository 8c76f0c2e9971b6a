// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// needs: compiler
// jdk: 8

import java.util.Arrays;
import java.util.Random;

/** Primitive arrays of each length and many shapes, sorted whole and in part. */
public class Sorting {
    static final Random random = new Random(1);
    static final int SHAPES = 10;
    static final double[] ODD_DOUBLES = {
        0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, -Float.MIN_VALUE
    };

    static long element(int shape, int index, int length) {
        switch (shape) {
            case 0: return random.nextLong();
            case 1: return random.nextInt(3) - 1;
            case 2: return index;
            case 3: return -index;
            case 4: return Math.min(index, length - index);
            case 5: return random.nextInt(20) == 0 ? random.nextInt() : 7;
            case 6: return random.nextBoolean() ? Integer.MAX_VALUE : Integer.MIN_VALUE;
            case 7: return random.nextInt(50) == 0 ? Long.MIN_VALUE : Long.MAX_VALUE - random.nextInt(2);
            case 8: return index == length - 1 ? -1 : index;
            default: return (long) random.nextInt(4) << 32 | random.nextInt() & 0xffffffffL;
        }
    }

    static long sortAll(int shape, int length, boolean inParallel) {
        int from = random.nextInt(3), to = from + length, all = to + random.nextInt(3);
        int[] ints = new int[all];
        long[] longs = new long[all];
        float[] floats = new float[all];
        double[] doubles = new double[all];
        for (int index = 0; index < all; index++) {
            longs[index] = element(shape, index, all);
            ints[index] = (int) longs[index];
            boolean isOdd = shape % 3 == 1 && random.nextInt(4) == 0;
            doubles[index] = isOdd ? ODD_DOUBLES[random.nextInt(ODD_DOUBLES.length)] : longs[index] / 3.0;
            floats[index] = (float) doubles[index];
        }
        if (inParallel) {
            Arrays.parallelSort(ints, from, to);
            Arrays.parallelSort(longs, from, to);
            Arrays.parallelSort(floats, from, to);
            Arrays.parallelSort(doubles, from, to);
        } else {
            Arrays.sort(ints, from, to);
            Arrays.sort(longs, from, to);
            Arrays.sort(floats, from, to);
            Arrays.sort(doubles, from, to);
        }
        return Arrays.deepHashCode(new Object[] {ints, longs, floats, doubles});
    }

    public static void main(String[] args) {
        for (int shape = 0; shape < SHAPES; shape++) {
            long checksum = 0;
            for (int length = 0; length < 300; length++) {
                checksum = checksum * 31 + sortAll(shape, length, false);
            }
            for (int length = 300; length < 100_000; length = length * 2 + 1) {
                checksum = checksum * 31 + sortAll(shape, length, length % 3 == 0);
            }
            System.out.println(shape + " " + checksum + " " + sortAll(shape, 100_000, true));
        }
        for (int[] range : new int[][] {{-1, 2}, {2, 1}, {0, 9}}) {
            try {
                Arrays.sort(new int[8], range[0], range[1]);
            } catch (RuntimeException expected) {
                System.out.println(expected);
            }
        }
    }
}
