// vm: -XX:UseAVX=2
public class Vectorizing {
    // Bytes stay bytes.
    // after widening: 0 Vector(Convert
    // after widening: 2 Vector(Binary(Add)
    static void addBytes(byte[] a, byte[] b) {
        for (int at = 0; at < a.length; at++) {
            a[at] += b[at];
        }
    }

    // after widening: 2 Vector(MultiplyAddPairs
    static int dot(short[] a, short[] b) {
        int sum = 0;
        for (int at = 0; at < a.length; at++) {
            sum += a[at] * b[at];
        }
        return sum;
    }

    // after widening: 2 Vector(Round
    static void round(float[] from, int[] to) {
        for (int at = to.length - 1; at >= 0; at--) {
            to[at] = Math.round(from[at]);
        }
    }

    // after widening: 2 Vector(CompareBits
    static int find(byte[] values, byte wanted) {
        for (int at = 0; at < values.length; at++) {
            if (values[at] == wanted) {
                return at;
            }
        }
        return -1;
    }

    // That its offsets do not wrap around is tested before the loop.
    // after widening: 3 VectorAccess(Load
    static long sumDirect(java.nio.ByteBuffer buffer, int start, int count) {
        long sum = 0;
        for (int at = 0; at < count; at++) {
            sum += buffer.getInt(start + 4 * at) * 3 ^ at;
        }
        return sum;
    }

    // after widening: 0 Vector(
    static void carry(int[] values) {
        for (int at = 1; at < values.length; at++) {
            values[at] ^= values[at - 1];
        }
    }

    // The loop's values keep their registers.
    // after allocation: 0 Spill
    // after allocation: 0 Reload
    static long mix(long[] values, long a, long b) {
        for (long value : values) {
            a = a * value + b;
            b ^= a >>> 7;
        }
        return a + b;
    }

    public static void main(String[] args) {
        java.nio.ByteBuffer direct = java.nio.ByteBuffer.allocateDirect(400);
        for (int round = 0; round < 2000; round++) {
            addBytes(new byte[100], new byte[100]);
            dot(new short[100], new short[100]);
            round(new float[40], new int[40]);
            find(new byte[100], (byte) (round % 8));
            sumDirect(direct, 8, 40);
            carry(new int[100]);
            mix(new long[20], round, 1);
        }
    }
}
