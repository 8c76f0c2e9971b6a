// jdk: 21
// needs: optimizer
// mode: -Xbatch -XX:+VerifyIR -XX:UseAVX=0
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongBinaryOperator;

/** The methods of numbers that become one instruction or a few, on each pair of awkward values. */
public class WideArithmetic {
    static final long[] VALUES = {
        0, 1, 2, 7, -1, -2, 0x5555, 0x7fff, 0x7c00, 0xffff, Integer.MAX_VALUE, Integer.MIN_VALUE, 0xffffffffL, Long.MAX_VALUE,
        Long.MIN_VALUE, 0x9e3779b97f4a7c15L, 0x3effffff, 0x3f000000, 0xbf000000L, 0x4b000001, 0x477ff000, 0x33000000, 0x7f800000,
        0x3fdfffffffffffffL, 0x3fe0000000000000L, 0xbfe0000000000000L, 0x4330000000000001L, 0xfff0000000000000L,
    };

    static float single(long bits) {
        return Float.intBitsToFloat((int) bits);
    }

    public static void main(String[] args) {
        Map<String, LongBinaryOperator> operations = new LinkedHashMap<>();
        operations.put("high", (a, b) -> Math.unsignedMultiplyHigh(a, b) ^ Math.unsignedMultiplyHigh(a, -77));
        operations.put("quotient", (a, b) -> Long.divideUnsigned(a, b | 1) + Integer.divideUnsigned((int) a, (int) b | 1));
        operations.put("rest", (a, b) -> Long.remainderUnsigned(a, b) + Integer.remainderUnsigned((int) a, (int) b));
        operations.put("by constants", (a, b) -> Long.divideUnsigned(a, 10) + Long.remainderUnsigned(b, Long.MAX_VALUE) + Long.divideUnsigned(b, -3)
            + Integer.divideUnsigned((int) a, 7) + Integer.remainderUnsigned((int) b, 0x7ffffffe) + Integer.remainderUnsigned((int) a, 8));
        operations.put("bits", (a, b) -> Long.compress(a, b) * 3 + Long.expand(a, b) + Integer.compress((int) a, (int) b) * 5L + Integer.expand((int) a, 0x5555));
        operations.put("round", (a, b) -> Math.round(Double.longBitsToDouble(a)) * 3 + Math.round(single(b)));
        operations.put("floats", (a, b) -> Float.hashCode(Math.min(single(a), single(b))) * 3L + Float.hashCode(Math.max(single(a), single(b))));
        operations.put("doubles", (a, b) -> {
            double x = Double.longBitsToDouble(a), y = Double.longBitsToDouble(b);
            return Double.hashCode(Math.min(x, y)) * 3L + Double.hashCode(Math.max(x, y)) + Double.hashCode(x < y ? y : -x);
        });
        operations.put("halves", (a, b) -> Float.hashCode(Float.float16ToFloat((short) a)) * 3L + (Float.isNaN(single(b)) ? 0 : Float.floatToFloat16(single(b))));
        operations.forEach((name, operation) -> {
            long sum = 0;
            for (int round = 0; round < 40; round++) {
                for (long a : VALUES) {
                    for (long b : VALUES) {
                        try {
                            sum = sum * 31 + operation.applyAsLong(a, round < 30 && (int) b == 0 ? 3 : b);
                        } catch (ArithmeticException e) {
                            sum++;
                        }
                    }
                }
            }
            System.out.println(name + " " + sum);
        });
    }
}
