public class Loops {
    int factor = 3;

    // after parsing: 2 Guard(Below, RangeCheck) in loops
    // after hoisting: 0 Guard in loops
    // after hoisting: 0 Load(factor) in loops
    void scale(int[] from, int[] to, int count) {
        for (int at = 0; at < count; at++) {
            to[at] += factor + from[at + 1];
        }
    }

    // after hoisting: 1 Guard(Below, RangeCheck) in loops
    static int gather(int[] values, int[] indices) {
        int sum = 0;
        for (int index : indices) {
            sum += values[index];
        }
        return sum;
    }

    // Eight in the unrolled loop, and one in the loop for what is left.
    // after widening: 9 Load in loops
    // after widening: 0 Vector
    static double sumInOrder(double[] values) {
        double sum = 0;
        for (double value : values) {
            sum += value;
        }
        return sum;
    }

    // after lowering: 0 Vector
    static int partialSums(int[] values, int[] sums) {
        int sum = 0;
        for (int at = 0; at < values.length; at++) {
            sums[at] = sum;
            sum += values[at];
        }
        return sum;
    }

    // after parsing: 1 If
    // after hoisting: 0 If
    // after hoisting: 1 Select
    static int unpredictable(int value, int a, int b) {
        int chosen = (value & 1) == 0 ? a : b;
        return chosen * 7;
    }

    public static void main(String[] args) {
        int[] ints = new int[101];
        for (int round = 0; round < 2000; round++) {
            new Loops().scale(ints, new int[100], 100);
            gather(ints, ints);
            sumInOrder(new double[100]);
            partialSums(ints, new int[101]);
            unpredictable(round, 1, 2);
        }
    }
}
