public class Polls {
    static Object kept;
    static final byte[] LONG = new byte[3 << 20];

    // after lowering: 1 LongCopy
    // after lowering: 0 Call(Direct
    static void copyIsShort(byte[] bytes, int count) {
        System.arraycopy(bytes, 0, bytes, 1, count);
    }

    // after lowering: 1 LongCopy
    static int[] cloneIsShort(int[] ints) {
        return ints.clone();
    }

    // after lowering: 0 LongCopy
    static void boundedCopy(byte[] bytes, int count) {
        System.arraycopy(bytes, 0, bytes, 1, count & 0xff);
    }

    // after lowering: 0 LongCopy
    // after lowering: 1 Call(Direct
    static void copyIsLong(byte[] bytes) {
        System.arraycopy(bytes, 0, bytes, 0, 3 << 20);
    }

    // after lowering: 1 Poll @s
    static void zeroingIsWork(int length) {
        for (int count = 0; count < 100; count++) {
            kept = new byte[length];
        }
    }

    // after lowering: 0 Poll @s
    static void shortArraysAreNot() {
        for (int count = 0; count < 100; count++) {
            kept = new byte[8];
        }
    }

    // after lowering: 1 Poll @s
    static int outerLoopPolls(int value) {
        for (int outer = 0; outer < 1000; outer++) {
            for (int inner = 0; inner < 50; inner++) {
                value = value * value + inner;
            }
        }
        return value;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 2000; round++) {
            copyIsShort(LONG, round);
            cloneIsShort(new int[round]);
            boundedCopy(LONG, round);
            copyIsLong(LONG);
            zeroingIsWork(round % 64);
            shortArraysAreNot();
            outerLoopPolls(round);
        }
    }
}
