// mode: -XX:UseAVX=0
// needs: compiler
// jdk: 17

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;

/** `Math`'s functions stay within one unit in the last place of values that are worked out to many digits. */
public class Accuracy {
    static final MathContext DIGITS = new MathContext(70);
    static final BigDecimal PI = new BigDecimal("3.141592653589793238462643383279502884197169399375105820974944592307816");
    static final Random random = new Random(1);

    static BigDecimal sine(BigDecimal angle) {
        BigDecimal rest = angle.remainder(PI.add(PI)), sum = rest, term = rest, square = rest.multiply(rest, DIGITS);
        for (int power = 3; power < 90; power += 2) {
            term = term.multiply(square).divide(BigDecimal.valueOf(power * (1 - power)), DIGITS);
            sum = sum.add(term, DIGITS);
        }
        return sum;
    }

    static BigDecimal logarithm(double nearOne) {
        BigDecimal x = new BigDecimal(nearOne), ratio = x.subtract(BigDecimal.ONE).divide(x.add(BigDecimal.ONE), DIGITS);
        BigDecimal sum = ratio, term = ratio;
        for (int power = 3; power < 70; power += 2) {
            term = term.multiply(ratio.multiply(ratio), DIGITS);
            sum = sum.add(term.divide(BigDecimal.valueOf(power), DIGITS));
        }
        return sum.add(sum);
    }

    static void check(String name, double argument, double result, BigDecimal exact) {
        if (new BigDecimal(result).subtract(exact).abs().doubleValue() >= Math.ulp(result)) {
            System.out.println(name + " of " + argument + " is not " + result);
        }
    }

    public static void main(String[] args) {
        BigDecimal ln2 = logarithm(2), ln10 = ln2.multiply(BigDecimal.valueOf(3)).add(logarithm(1.25));
        for (int round = 0; round < 3000; round++) {
            double spread = Math.scalb(random.nextDouble() - 0.5, random.nextInt(58) - 30);
            double angle = round % 3 == 0 ? random.nextInt(100_000) * (Math.PI / 128) : spread;
            BigDecimal sine = sine(new BigDecimal(angle)), cosine = sine(new BigDecimal(angle).add(PI.divide(BigDecimal.valueOf(2))));
            check("sin", angle, Math.sin(angle), sine);
            check("cos", angle, Math.cos(angle), cosine);
            check("tan", angle, Math.tan(angle), sine.divide(cosine, DIGITS));

            double mantissa = round % 5 == 0 ? 1 + spread % 0.02 : 0.6 + random.nextDouble();
            int exponent = round % 2 == 0 ? 0 : random.nextInt(2000) - 1000;
            double x = Math.scalb(mantissa, exponent), root = Math.cbrt(-x);
            check("log10", x, Math.log10(x), logarithm(mantissa).add(ln2.multiply(BigDecimal.valueOf(exponent))).divide(ln10, DIGITS));
            BigDecimal guess = new BigDecimal(root), excess = guess.pow(3).add(new BigDecimal(x));
            check("cbrt", -x, root, guess.subtract(excess.divide(guess.pow(2).multiply(BigDecimal.valueOf(3)), DIGITS)));
        }
        for (int power = 0; power <= 22; power++) {
            System.out.print(Math.log10(Double.parseDouble("1e" + power)) + " " + Math.cbrt(power * power * power) + " ");
        }
        for (DoubleUnaryOperator function : new DoubleUnaryOperator[] {Math::sin, Math::cos, Math::tan, Math::log10, Math::cbrt}) {
            for (double special : new double[] {0, -0.0, Double.MIN_VALUE, Double.NaN, 1 / 0.0, -1 / 0.0, -1}) {
                System.out.print((float) function.applyAsDouble(special) + " ");
            }
            System.out.println();
        }
    }
}
