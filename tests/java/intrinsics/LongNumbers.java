// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// needs: compiler
// jdk: 8

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.util.Arrays;
import java.util.Random;

/** Long numbers, many of them made of the digits that strain carries and the guesses of long division. */
public class LongNumbers {
    static final Random random = new Random(1);
    static final long[] AWKWARD = {0, 1, -1, -2, Long.MIN_VALUE, Long.MAX_VALUE, 1L << 32, -1L >>> 32};
    static long checksum;

    static void note(Object... values) {
        checksum = checksum * 31 + Arrays.deepHashCode(values);
    }

    static BigInteger number(int bits) {
        if (random.nextBoolean()) {
            return new BigInteger(bits, random).setBit(bits - 1);
        }
        java.nio.ByteBuffer bytes = java.nio.ByteBuffer.allocate(8 * ((bits + 63) / 64));
        while (bytes.hasRemaining()) {
            bytes.putLong(AWKWARD[random.nextInt(AWKWARD.length)]);
        }
        return new BigInteger(1, bytes.array()).mod(BigInteger.ONE.shiftLeft(bits)).setBit(bits - 1);
    }

    static void arithmetic(int bits) {
        BigInteger a = number(bits), b = number(1 + random.nextInt(bits)), c = random.nextBoolean() ? a : a.negate();
        BigInteger multiple = a.multiply(b), almost = multiple.subtract(BigInteger.ONE);
        note(c.divide(b), c.remainder(b), multiple.divideAndRemainder(a), almost.divideAndRemainder(a));
        note(a.shiftLeft(bits % 200), c.shiftRight(bits % 150), a.multiply(a), c.add(b), c.subtract(b), b.subtract(a));
        note(c.multiply(BigInteger.valueOf(random.nextInt())), c.toString(), b.toString(10), b.toString(7));
        if (bits < 1000) {
            note(a.gcd(b), new BigDecimal(c, 3).divide(new BigDecimal(b), MathContext.DECIMAL128).toString());
            note(BigInteger.TEN.pow(bits).toString(), BigInteger.TEN.pow(bits).subtract(BigInteger.ONE).toString());
        }
    }

    static void powers(int bits) {
        BigInteger modulus = number(bits), odd = modulus.setBit(0), base = number(1 + random.nextInt(bits + 40));
        BigInteger exponent = number(1 + random.nextInt(bits % 4 == 0 ? 600 : 70));
        note(base.modPow(exponent, odd), base.negate().modPow(exponent, modulus));
        note(odd.subtract(BigInteger.ONE).modPow(exponent, odd));
        if (bits < 600) {
            BigInteger zero = odd.modPow(exponent, odd.multiply(odd));
            note(zero, zero.signum(), zero.bitLength());
        }
    }

    public static void main(String[] args) {
        for (int round = 0; round < 6000; round++) {
            arithmetic(1 + (round % 1000 == 999 ? 60_000 : round % 10 == 0 ? random.nextInt(6000) : round % 400));
        }
        System.out.println("arithmetic " + checksum);
        for (int digits = 1; digits < 84; digits++) {
            for (int bits = 52 * digits - 3; bits <= 52 * digits; bits++) {
                powers(bits);
            }
            powers(digits);
        }
        System.out.println("powers " + checksum);
        BigInteger disguised = new BigInteger("123456789012345678901234567890") {};
        System.out.println(disguised + " " + disguised.modPow(disguised, disguised.setBit(0)) + " " + BigInteger.ZERO);
    }
}
