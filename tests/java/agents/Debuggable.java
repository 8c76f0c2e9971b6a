// agent: native
// mode: -Xcomp -XX:+VerifyIR -XX:StressDiscard=5000
// mode: -Xbatch -XX:OptimizeThreshold=20 -XX:+VerifyIR -XX:StressDeopt=500 -XX:StressGC=3000
import java.util.*;
import java.util.stream.*;

/** Code that keeps its locals and reports its throws for a debugger computes what any other does. */
public class Debuggable {
    static long reusedSlots(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            if (i % 3 == 0) {
                long wide = i * 31L;
                sum += wide;
            } else if (i % 3 == 1) {
                float small = i;
                String text = "n" + (i & 7);
                sum += (long) small + text.length();
            } else {
                int unread = i;
                double real = i / 2.0;
                sum += (long) real;
            }
        }
        return sum;
    }

    static synchronized int fail(int[] array, int index) {
        if (index == 5) {
            throw new IllegalArgumentException();
        }
        return array[index] / index;
    }

    static int catching(int index) {
        int result = 0;
        try {
            try {
                result = fail(new int[] {4, 5, 6}, index);
            } catch (ArithmeticException e) {
                result = -1;
            } finally {
                result += 100;
            }
        } catch (ArrayIndexOutOfBoundsException | IllegalArgumentException e) {
            result += 1000;
        }
        return result;
    }

    public static void main(String[] args) {
        System.out.println(reusedSlots(100_000));
        System.out.println(IntStream.range(0, 20_000).map(i -> catching(i % 7)).sum());
        Map<Integer, Long> counts = IntStream.range(0, 20_000).boxed()
                .collect(Collectors.groupingBy(i -> i * i % 11, TreeMap::new, Collectors.counting()));
        System.out.println(counts);
    }
}
