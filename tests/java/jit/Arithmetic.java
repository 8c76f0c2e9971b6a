// mode: -XX:BaselineThreshold=1
// mode: -XX:TieredStopAtLevel=1

/** Every arithmetic instruction on the edges of its range, with operands in locals, registers and constants. */
public class Arithmetic {
    static final int[] INTS = {0, 1, -1, 2, -7, 31, 32, 65, 128, 0x8000, Integer.MAX_VALUE, Integer.MIN_VALUE};
    static final long[] LONGS = {0, 1, -1, 3, -7, 63, 64, 1L << 31, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] REALS = {
        0.0, -0.0, 1, -1.5, 0.1, 2147483647.5, -2147483648.0, 3e9, -1e19, 1e300, Double.MIN_VALUE, Double.NaN,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
    };
    static long digest;

    static void see(long value) {
        digest = digest * 1_000_003 + value;
    }

    static void see(double value) {
        see(Double.doubleToLongBits(value));
    }

    static void see(boolean... values) {
        for (boolean value : values) see(value ? 1 : 0);
    }

    static void ints(int a, int b) {
        see(a + b); see(a - b); see(a * b); see(a & b); see(a | b); see(a ^ b); see(-a); see(7 - a); see(1000 * a);
        see(a << b); see(a >> b); see(a >>> b); see(1 << a); see(a >>> 33); see(a / 8); see(a % -3); see(a / -1);
        see((byte) a); see((short) a); see((char) a); see((float) a); see((double) a);
        see(a < b, a <= b, a == b, a != b, a >= b, a > b, a < 0, a <= 0, a >= 0, a > 0, 5 < a);
        try {
            see((a + 1) + ((b + 1) + ((a + 2) + a / b)));
            see((a + 1) * ((b + 1) * ((a + 2) % (b + 0))));
        } catch (ArithmeticException e) {
            see(e.getMessage().hashCode());
        }
        see((a + 1) ^ ((b + 2) ^ ((a + 3) << (b + 4))));
        see((a + 1) ^ ((b + 2) >> (a + 3)));
        see((a + 1) - ((b + 2) - ((a + 3) - ((b + 4) - ((a + 5) - ((b + 6) - ((a + 7) - ((b + 8) - ((a + 9) - (b * a))))))))));
    }

    static void longs(long a, long b) {
        see(a + b); see(a - b); see(a * b); see(a & b); see(a | b); see(a ^ b); see(-a); see(a + 0x1_0000_0001L);
        see(a << b); see(a >> b); see(a >>> b); see(a << 65); see(a & 0xffff_ffffL); see(a * -5); see(a % 10);
        see((int) a); see((float) a); see((double) a);
        see(a < b, a <= b, a == b, a != b, a >= b, a > b, a < 0, a > 1L << 40, 1L << 40 > a);
        try {
            see(a / b);
            see((a + 1) + ((b + 1) + a % b));
        } catch (ArithmeticException e) {
            see(e.getMessage().hashCode());
        }
    }

    static void floats(float a, float b) {
        see(a + b); see(a - b); see(a * b); see(a / b); see(a % b); see(-a); see(2.5f - a); see(a * b + b % a);
        see((int) a); see((long) a);
        see(a < b, a <= b, a == b, a != b, a >= b, a > b, !(a < b), !(a <= b), !(a >= b), !(a > b));
    }

    static void doubles(double a, double b) {
        see(a + b); see(a - b); see(a * b); see(a / b); see(a % b); see(-a); see(2.5 / a); see((a + b) % (a - b));
        see((int) a); see((long) a); see((float) a); see(Math.sqrt(a));
        see(a < b, a <= b, a == b, a != b, a >= b, a > b, !(a < b), !(a <= b), !(a >= b), !(a > b));
        see((a + 1) - ((b + 2) - ((a + 3) - ((b + 4) - ((a + 5) - ((b + 6) - ((a + 7) - ((b + 8) - ((a + 9) - (b * a))))))))));
    }

    static int dense(int key) {
        switch (key) {
            case -1: return 3;
            case 0: key += 5;
            case 1: return key;
            case 2: case 4: return 11;
            case 5: return 13;
            default: return -key;
        }
    }

    static int sparse(int key) {
        return 1 + switch (key) {
            case Integer.MIN_VALUE -> 1;
            case -7 -> 2;
            case 0 -> 3;
            case 31 -> 4;
            case 65 -> 5;
            case 1000 -> 6;
            case 0x8000 -> 7;
            case Integer.MAX_VALUE -> 8;
            default -> 9;
        };
    }

    static void report(String what) {
        System.out.println(what + " " + digest);
        digest = 0;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 3; round++) {
            for (int a : INTS) for (int b : INTS) ints(a, b);
            report("ints");
            for (long a : LONGS) for (long b : LONGS) longs(a, b);
            report("longs");
            for (double a : REALS) for (double b : REALS) floats((float) a, (float) b);
            report("floats");
            for (double a : REALS) for (double b : REALS) doubles(a, b);
            report("doubles");
            for (int a : INTS) for (int b = -2; b < 5; b++) see(dense(a + b) * 100 + sparse(a + b));
            report("switches");
        }
    }
}
