// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:UseAVX=0
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:StressGC=1500

import java.util.Arrays;
import java.util.Random;

/** Loops that run on vectors, or must not, and loops whose arrays move while they run. */
public class Loops {
    static int partialSums(int[] values, int[] sums) {
        int sum = 0;
        for (int at = 0; at < values.length; at++) {
            sums[at] = sum;
            sum += values[at];
        }
        return sum;
    }

    static void addMultiple(int[] to, int[] from, int[] factors, int row, int count) {
        for (int at = 0; at < count; at++) {
            to[at] += factors[row] * from[at] + at;
        }
    }

    static long reductions(int[] ints, byte[] bytes, char[] chars) {
        long wide = 0;
        int least = 5, positives = 0, unsigned = 0;
        for (int value : ints) {
            wide += value;
        }
        for (int value : ints) {
            least = Math.min(least, value >> 3);
        }
        for (int value : ints) {
            positives += value > 0 ? 1 : 0;
        }
        for (int at = 0; at < bytes.length; at++) {
            unsigned += (bytes[at] & 0xff) + chars[at];
        }
        return ((wide * 31 + least) * 31 + positives) * 31 + unsigned;
    }

    static long allocating(long[] values, Object[] boxes) {
        for (int at = 1; at < values.length; at++) {
            boxes[at] = new int[] {at};
            values[at] += values[at - 1] + at;
        }
        return values[values.length - 1] + ((int[]) boxes[boxes.length / 2])[0];
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        long checksum = 0;
        for (int round = 0; round < 1200; round++) {
            int length = 30 + round % 41;
            int[] a = random.ints(length).toArray(), b = new int[length];
            byte[] bytes = new byte[length];
            char[] chars = new char[length];
            random.nextBytes(bytes);
            Arrays.fill(chars, (char) -round);
            checksum = checksum * 31 + partialSums(a, b) + reductions(a, bytes, chars);
            addMultiple(b, a, round % 3 == 0 ? b : a, round % 20, length);
            checksum += Arrays.hashCode(b) + allocating(new long[length], new Object[length]);
            if (round % 300 == 299) {
                System.out.println(checksum);
            }
        }
        addMultiple(new int[0], new int[0], new int[0], 1 << 30, 0);
        System.out.println(Math.pow(-1, Double.NEGATIVE_INFINITY) + " " + Math.pow(1, Double.NaN) + " " + -8.0 % 4);
    }
}
