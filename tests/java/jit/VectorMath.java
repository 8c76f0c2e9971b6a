// jdk: 17
// needs: optimizer
// javac: --add-modules jdk.incubator.vector
// vm: --add-modules=jdk.incubator.vector
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:UseAVX=2
import static jdk.incubator.vector.VectorOperators.*;

import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/** The elementary functions of vectors are within one unit in the last place of StrictMath's, and agree in special cases. */
public class VectorMath {
    static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
    static final VectorSpecies<Double> D = DoubleVector.SPECIES_PREFERRED;
    static final int COUNT = Integer.getInteger("count", 1 << 15);
    static final double[] SPECIAL = {
        0, 1, 2, 0.5, Double.NaN, Double.POSITIVE_INFINITY, Double.MIN_VALUE, Double.MIN_NORMAL, Double.MAX_VALUE, Float.MIN_VALUE,
        Float.MAX_VALUE, 709.7, 745.1, 88.7, 103.9, Math.PI, Math.PI / 2, 1e9, 1e22,
    };

    interface Kernel<T> {
        void run(T a, T b, T out, int at);
    }

    static double[] arguments(long seed) {
        Random random = new Random(seed);
        double[] all = new double[COUNT];
        for (int index = 0; index < COUNT; index++) {
            // A stretch has one kind, so that a lane which needs the library does not take all others with it.
            double size = switch (index / 64 % 8) {
                case 0 -> SPECIAL[random.nextInt(SPECIAL.length)];
                case 1 -> Double.longBitsToDouble(random.nextLong() >>> 1);
                case 2 -> Math.scalb(random.nextDouble(), random.nextInt(70) - 41);
                case 3 -> random.nextInt(1 << random.nextInt(28)) * (Math.PI / 2);
                case 4 -> 1 + Math.scalb(random.nextDouble() - 0.5, -random.nextInt(40));
                case 5 -> random.nextDouble() * 750;
                default -> random.nextDouble() * 8;
            };
            all[index] = index / 512 % 2 == 0 || random.nextBoolean() ? size : -size;
        }
        return all;
    }

    static final double[] A = arguments(1), B = arguments(2);

    static boolean isClose(double found, double expected, double ulp) {
        boolean isSpecial = !Double.isFinite(expected) || expected == 0 && found == 0;
        return isSpecial ? Double.compare(found, expected) == 0 : Math.abs(found - expected) <= ulp;
    }

    static void doubles(String name, Kernel<double[]> kernel, DoubleBinaryOperator exact) {
        double[] out = new double[COUNT];
        for (int pass = 0; pass < 2; pass++) {
            for (int at = 0; at < COUNT; at += D.length()) kernel.run(A, B, out, at);
        }
        int at = 0;
        for (; at < COUNT; at++) {
            double expected = exact.applyAsDouble(A[at], B[at]);
            if (!isClose(out[at], expected, Math.ulp(expected))) break;
        }
        System.out.println("double " + name + (at == COUNT ? " is right" : " of " + A[at] + " and " + B[at] + " is " + out[at]));
    }

    static void floats(String name, Kernel<float[]> kernel, DoubleBinaryOperator exact) {
        float[] a = new float[COUNT], b = new float[COUNT], out = new float[COUNT];
        for (int at = 0; at < COUNT; at++) {
            a[at] = (float) A[at];
            b[at] = (float) B[at];
        }
        for (int pass = 0; pass < 2; pass++) {
            for (int at = 0; at < COUNT; at += F.length()) kernel.run(a, b, out, at);
        }
        int at = 0;
        for (; at < COUNT; at++) {
            float expected = (float) exact.applyAsDouble(a[at], b[at]);
            if (!isClose(out[at], expected, Math.ulp(expected))) break;
        }
        System.out.println("float " + name + (at == COUNT ? " is right" : " of " + a[at] + " and " + b[at] + " is " + out[at]));
    }

    static DoubleVector load(double[] from, int at) {
        return DoubleVector.fromArray(D, from, at);
    }

    static FloatVector load(float[] from, int at) {
        return FloatVector.fromArray(F, from, at);
    }

    public static void main(String[] args) {
        doubles("exp", (a, b, out, at) -> load(a, at).lanewise(EXP).intoArray(out, at), (a, b) -> StrictMath.exp(a));
        doubles("log", (a, b, out, at) -> load(a, at).lanewise(LOG).intoArray(out, at), (a, b) -> StrictMath.log(a));
        doubles("sin", (a, b, out, at) -> load(a, at).lanewise(SIN).intoArray(out, at), (a, b) -> StrictMath.sin(a));
        doubles("cos", (a, b, out, at) -> load(a, at).lanewise(COS).intoArray(out, at), (a, b) -> StrictMath.cos(a));
        floats("exp", (a, b, out, at) -> load(a, at).lanewise(EXP).intoArray(out, at), (a, b) -> StrictMath.exp(a));
        floats("log", (a, b, out, at) -> load(a, at).lanewise(LOG).intoArray(out, at), (a, b) -> StrictMath.log(a));
        floats("sin", (a, b, out, at) -> load(a, at).lanewise(SIN).intoArray(out, at), (a, b) -> StrictMath.sin(a));
        floats("cos", (a, b, out, at) -> load(a, at).lanewise(COS).intoArray(out, at), (a, b) -> StrictMath.cos(a));
        floats("tan", (a, b, out, at) -> load(a, at).lanewise(TAN).intoArray(out, at), (a, b) -> StrictMath.tan(a));
        floats("expm1", (a, b, out, at) -> load(a, at).lanewise(EXPM1).intoArray(out, at), (a, b) -> StrictMath.expm1(a));
        floats("log1p", (a, b, out, at) -> load(a, at).lanewise(LOG1P).intoArray(out, at), (a, b) -> StrictMath.log1p(a));
        floats("log10", (a, b, out, at) -> load(a, at).lanewise(LOG10).intoArray(out, at), (a, b) -> StrictMath.log10(a));
        floats("sinh", (a, b, out, at) -> load(a, at).lanewise(SINH).intoArray(out, at), (a, b) -> StrictMath.sinh(a));
        floats("cosh", (a, b, out, at) -> load(a, at).lanewise(COSH).intoArray(out, at), (a, b) -> StrictMath.cosh(a));
        floats("tanh", (a, b, out, at) -> load(a, at).lanewise(TANH).intoArray(out, at), (a, b) -> StrictMath.tanh(a));
        floats("cbrt", (a, b, out, at) -> load(a, at).lanewise(CBRT).intoArray(out, at), (a, b) -> StrictMath.cbrt(a));
        floats("atan", (a, b, out, at) -> load(a, at).lanewise(ATAN).intoArray(out, at), (a, b) -> StrictMath.atan(a));
        floats("pow", (a, b, out, at) -> load(a, at).lanewise(POW, load(b, at)).intoArray(out, at), StrictMath::pow);
        floats("hypot", (a, b, out, at) -> load(a, at).lanewise(HYPOT, load(b, at)).intoArray(out, at), StrictMath::hypot);
        floats("masked exp", (a, b, out, at) -> load(a, at).lanewise(EXP, load(b, at).lt(2)).intoArray(out, at), (a, b) -> b < 2 ? StrictMath.exp(a) : a);
    }
}
