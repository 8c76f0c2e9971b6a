// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// jdk: 8
import java.util.ArrayList;
import java.util.List;

/** Integers as text, on both sides of each power of two and of ten. */
public class DecimalLengths {
    static String text(long value) {
        int low = (int) value;
        return Long.toString(value) + " " + Integer.toString(low) + new StringBuilder(" ").append(value).append(low) + value + low;
    }

    public static void main(String[] args) {
        List<Long> values = new ArrayList<>();
        for (long base : new long[] {2, 10}) {
            for (long power = 1; power != 0; power *= base) {
                for (long step = -1; step <= 1; step++) {
                    values.add(power + step);
                    values.add(-power + step);
                }
            }
        }
        for (int round = 0; round < 3; round++) {
            for (long value : values) System.out.println(text(value));
        }
    }
}
