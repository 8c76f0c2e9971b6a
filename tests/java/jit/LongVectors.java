// needs: compiler
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=256 -XX:CompileOnly=LongVectors
// mode: -Xbatch -XX:OptimizeThreshold=256 -XX:CompileOnly=LongVectors -XX:StressDeopt=3
// mode: -Xbatch -XX:OptimizeThreshold=256 -XX:CompileOnly=LongVectors -XX:UseAVX=0
/** Vector loops that take several strips, with collections at the polls between them. */
public class LongVectors {
    static void number(int[] to, int from, int end) {
        for (int i = from; i < end; i++) to[i] = i * 3 ^ 0x5555;
    }

    static void add(byte[] to, byte[] other, int end) {
        for (int i = 0; i < end; i++) to[i] += other[i] + 1;
    }

    static int sum(int[] values, int end) {
        int sum = 11;
        for (int i = 0; i < end; i++) sum += values[i];
        return sum;
    }

    static int largest(int[] values, int end) {
        int largest = 5;
        for (int i = 0; i < end; i++) largest = Math.max(largest, values[i]);
        return largest;
    }

    static String run(int length) {
        int[] ints = new int[length];
        byte[] bytes = new byte[length], ones = new byte[length];
        number(ints, length % 5, length);
        add(ones, ones, length);
        add(bytes, ones, length);
        return sum(ints, length) + " " + largest(ints, length) + " " + java.util.Arrays.equals(bytes, twos(length));
    }

    static byte[] twos(int length) {
        byte[] twos = new byte[length];
        java.util.Arrays.fill(twos, (byte) 2);
        return twos;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 3000; round++) {
            run(200 + round % 40);
        }
        Thread collector = new Thread(() -> {
            for (int round = 0; round < 20; round++) {
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(2_000_000);
            }
        });
        collector.start();
        for (int length : new int[] {(1 << 20) - 1, 1 << 20, (1 << 20) + 1, 2 << 20, (3 << 20) + 77}) {
            System.out.println(length + ": " + run(length));
        }
    }
}
