// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// jdk: 11

import java.lang.management.ManagementFactory;
import java.util.Random;

/** Fused products, which never fall back on `BigDecimal`, and floating remainders. */
public class FusedAndRemainders {
    static final Random random = new Random(1);
    static final double[] EDGES = {
        0, 1, 0.1, 3, 7.25, 0x1p24, 0x1p24 - 1, 0x1p53, 0x1p53 - 1, 0x1p63, Math.nextDown(1.0), Math.nextDown(1f),
        Double.MIN_VALUE, Double.MIN_NORMAL, Double.MAX_VALUE, Float.MIN_VALUE, Float.MIN_NORMAL, Float.MAX_VALUE,
        Double.POSITIVE_INFINITY, Double.NaN
    };
    static long checksum;

    static void note(double wide, float narrow) {
        checksum = (checksum * 31 + Double.doubleToLongBits(wide)) * 31 + Float.floatToIntBits(narrow);
    }

    static double value() {
        double magnitude = random.nextBoolean() ? EDGES[random.nextInt(EDGES.length)]
                : Math.scalb(random.nextDouble(), random.nextInt(60) - 5);
        return random.nextBoolean() ? magnitude : -magnitude;
    }

    static void remainders(double a, double b) {
        note(a % b, (float) a % (float) b);
        note(a % 360, (float) a % -0.3f);
    }

    static void products(double a, double b, double c) {
        note(Math.fma(a, b, c), Math.fma((float) a, (float) b, (float) c));
        note(StrictMath.fma(a, b, -a * b), StrictMath.fma((float) a, (float) b, -(float) a * (float) b));
    }

    public static void main(String[] args) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long self = Thread.currentThread().getId();
        products(value(), value(), value());
        long before = threads.getThreadAllocatedBytes(self);
        for (int round = 0; round < 20_000; round++) {
            products(value(), value(), value());
        }
        System.out.println(checksum + " allocates: " + (threads.getThreadAllocatedBytes(self) - before > 200_000));
        for (int round = 0; round < 20_000; round++) {
            double divisor = value(), multiple = divisor * random.nextInt(1000);
            remainders(value(), divisor);
            remainders(Math.nextAfter(multiple, value()), divisor);
            remainders(Math.nextAfter((float) multiple, value()), divisor);
        }
        System.out.println(checksum);
    }
}
