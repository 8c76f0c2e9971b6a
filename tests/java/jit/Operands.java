// mode: -XX:BaselineThreshold=1
// mode: -XX:BaselineThreshold=1 -XX:StressGC=200 -XX:+VerifyHeap

/** Operands that wait on the stack while locals change, calls are made and objects move. */
public class Operands {
    int count;
    long total;
    boolean flag;
    volatile double level;
    String text = "";
    static long shared;

    static String join(Object a, long b, double c, int d, Object e, float f, long g, Object h, int i, double j) {
        return a + " " + b + " " + c + " " + d + " " + e + " " + f + " " + g + " " + h + " " + i + " " + j;
    }

    static int weigh(int a, int b, int c, int d) {
        return a + 10 * b + 100 * c + 1000 * d;
    }

    static Object churn(Object kept) {
        Object[] garbage = new Object[50];
        garbage[7] = new int[3][4];
        return kept;
    }

    static String overwritten(int i, long l, String s) {
        int sum = i + (i = i * 2) + i++ + i + (i += 3) - --i;
        long product = l * (l = l + 1) * l++ * l;
        return s + (s = "new") + s + sum + " " + product;
    }

    String shuffled(int[] ints, long[] longs, byte[] bytes, boolean[] flags, int i) {
        int a = ints[i & 3]++ + (ints[i + 1 & 3] += i) + count++ + (count = weigh(i, i, i, i));
        long b = longs[i & 3]++ + (longs[i + 1 & 3] <<= 1) + total++ + (total += shared++) + (shared = longs[0] | i);
        bytes[i & 3] += i * 37;
        flags[i & 3] ^= flag = !flag;
        text = (text += churn("x")).length() > 5 ? "" : text;
        return a + " " + b + " " + bytes[i & 3] + " " + flags[i & 3] + " " + (level += 0.5) + text;
    }

    static int displaced(int a, int b) {
        return (a + 1) + weigh(a + 2, b + 3, a + 4, b + 5) + weigh(a, (a + b) * (b - 1), 4, (a ^ b) + weigh(b, a, 1, 2));
    }

    static String moved(Object first, int i) {
        Object second = new StringBuilder().append(i);
        return join(first, i + 1L, i * 0.5, 7, churn(second), i + 1f, 1L << 40, i % 2 == 0 ? null : churn("odd"), -i, 2.5);
    }

    public static void main(String[] args) {
        Operands self = new Operands();
        int[] ints = new int[4];
        long[] longs = {1, 2, 3, 4};
        byte[] bytes = new byte[4];
        boolean[] flags = new boolean[4];
        for (int i = 0; i < 400; i++) {
            String line = overwritten(i, i * 1000L, "old") + "|" + self.shuffled(ints, longs, bytes, flags, i) + "|"
                    + displaced(i, 3 - i) + "|" + moved(new StringBuilder("first"), i);
            if (i % 37 == 0) System.out.println(line);
        }
    }
}
