// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=1
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=256 -XX:CompileOnly=SpecialValues,*.Math
// mode: -Xbatch -XX:OptimizeThreshold=256 -XX:CompileOnly=SpecialValues,*.Math -XX:UseAVX=0
import java.util.Arrays;
import java.util.function.Supplier;

/** `Math` at its special cases, with variable and with constant arguments, before and after it is compiled. */
public class SpecialValues {
    static final double SIGNALLING = Double.longBitsToDouble(0x7ff0000000000123L), INFINITY = Double.POSITIVE_INFINITY;
    static final double[] SPECIAL = {SIGNALLING, Double.NaN, 0.0, -0.0, INFINITY, -INFINITY, 1, -1};
    static final double[] ORDINARY = {0.5, -0.5, 2, -2, 3, -3, 2.5, 0x1p53, -0x1p53, 0x1p53 - 1, Double.MAX_VALUE, Double.MIN_VALUE};
    static final double[] ALL = Arrays.copyOf(SPECIAL, SPECIAL.length + ORDINARY.length);

    static {
        System.arraycopy(ORDINARY, 0, ALL, SPECIAL.length, ORDINARY.length);
    }

    /** Where the last bit is not specified, only a float's worth is compared. */
    static double[] inexact(double x) {
        return new double[] {
            (float) Math.sin(x), (float) Math.cos(x), (float) Math.tan(x), (float) Math.exp(x), (float) Math.log(x),
            (float) Math.log10(x), (float) Math.log1p(x), (float) Math.expm1(x), (float) Math.cbrt(x), (float) Math.asin(x),
            (float) Math.acos(x), (float) Math.atan(x), (float) Math.sinh(x), (float) Math.cosh(x), (float) Math.tanh(x),
        };
    }

    static double[] exact(double x) {
        return new double[] {
            Math.sqrt(x), Math.abs(x), Math.floor(x), Math.ceil(x), Math.rint(x), Math.round(x), Math.round((float) x), Math.signum(x),
            Math.pow(x, 0), Math.pow(x, -0.0), Math.pow(x, 0.5), Math.pow(x, 1), (float) Math.pow(x, -1), Math.pow(x, 2),
            Math.pow(x, INFINITY), Math.pow(x, SIGNALLING), Math.pow(1, x), Math.pow(-1, x), Math.pow(-0.0, x),
        };
    }

    static double[] pairs(double x, double y) {
        return new double[] {
            (float) Math.pow(x, y), (float) Math.atan2(x, y), (float) Math.hypot(x, y), Math.IEEEremainder(x, y), x % y,
            Math.min(x, y), Math.max(x, y), Math.fma(x, y, -0.0), Math.fma(x, 0, y),
        };
    }

    static double[] folded() {
        return new double[] {
            Math.pow(SIGNALLING, 0), Math.pow(-0.0, 0.5), Math.pow(-INFINITY, 0.5), Math.pow(1, Double.NaN), Math.pow(-1, INFINITY),
            Math.pow(-8, 1 / 3.0), Math.pow(10, 15), Math.sqrt(-0.0), Math.abs(-0.0), Math.ceil(-0.5), Math.rint(-0.5), Math.floor(-0.0),
            Math.min(0.0, -0.0), Math.max(SIGNALLING, 1), Math.log(-0.0), Math.exp(-INFINITY), Math.sin(-0.0), Math.tan(INFINITY),
        };
    }

    static void show(String label, int rounds, Supplier<double[]> results) {
        double[] first = results.get();
        for (int round = 0; round < rounds; round++) {
            if (!Arrays.equals(first, results.get())) {
                throw new AssertionError(label + " has changed to " + Arrays.toString(results.get()));
            }
        }
        System.out.println(label + ": " + Arrays.toString(first));
    }

    public static void main(String[] args) {
        show("folded", 600, SpecialValues::folded);
        for (double x : ALL) {
            show("inexact " + x, 100, () -> inexact(x));
            show("exact " + x, 100, () -> exact(x));
            for (double y : ALL) {
                show(x + " and " + y, 2, () -> pairs(x, y));
            }
        }
        int differences = 0;
        for (double x = 0.013; x < 2000; x += 0.173) {
            differences += Math.pow(x, 0.5) == Math.sqrt(x) && Math.pow(x, 2) == x * x && Math.pow(x, 1) == x ? 0 : 1;
        }
        System.out.println(differences + " powers differ from root, square or base");
    }
}
