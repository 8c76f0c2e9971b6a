// needs: optimizer
// mode: -Xshare:off -Xbatch -XX:+VerifyIR
// mode: -Xshare:off -Xbatch -XX:+VerifyIR -XX:UseAVX=2
// mode: -Xshare:off -Xbatch -XX:+VerifyIR -XX:UseAVX=0
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;

/** Each kind of loop that runs on vectors, at each length, with arrays that are the same or differ. */
public class VectorLoops {
    static final int SIZE = 600;

    /** The arrays of each type come in pairs, which are sometimes one. */
    static final class Data {
        byte[] b, b2;
        short[] s, s2;
        char[] c;
        int[] i, i2;
        long[] l, l2;
        float[] f, f2;
        double[] d, d2;
        ByteBuffer direct;
    }

    interface Loop {
        long run(Data data, int count, int k);
    }

    static final Map<String, Loop> LOOPS = new LinkedHashMap<>();

    static {
        LOOPS.put("bytes", (x, n, k) -> { byte[] a = x.b, b = x.b2; for (int i = 0; i < n; i++) a[i + k] = (byte) (a[i] * 3 + (b[i] >> 2) - (b[i] << 9)); return 0; });
        LOOPS.put("average", (x, n, k) -> { byte[] a = x.b, b = x.b2; for (int i = 0; i < n; i++) a[i] = (byte) (((a[i] & 0xff) + (b[i + k] & 0xff) + 1) >>> 1); return 0; });
        LOOPS.put("unsigned shift", (x, n, k) -> { short[] a = x.s, b = x.s2; for (int i = 0; i < n; i++) a[i] = (short) (b[i] >>> 3); return 0; });
        LOOPS.put("clamp", (x, n, k) -> { short[] a = x.s; byte[] b = x.b; for (int i = 0; i < n; i++) b[i] = (byte) Math.max(-100, Math.min(Math.abs(a[i]) >> 6, 127)); return 0; });
        LOOPS.put("chars", (x, n, k) -> { char[] a = x.c; int[] b = x.i; for (int i = 0; i < n; i++) { b[i] = a[i] + (char) b[i] + (byte) b[i]; a[i] = a[i] == 0xffff ? 'x' : a[i]; } return 0; });
        LOOPS.put("shifts", (x, n, k) -> { long[] a = x.l; int[] b = x.i; for (int i = 0; i < n; i++) { a[i] = a[i] >> b[i] ^ Long.rotateLeft(a[i], k) + (a[i] >>> 33); b[i] = b[i] << k | b[i] >>> b[i]; } return 0; });
        LOOPS.put("bits", (x, n, k) -> { long[] a = x.l; int[] b = x.i; for (int i = 0; i < n; i++) b[i] = Long.bitCount(a[i]) + Integer.numberOfLeadingZeros(b[i]) * Long.numberOfTrailingZeros(a[i]) + Integer.reverseBytes(b[i]); return 0; });
        LOOPS.put("divide", (x, n, k) -> { int[] a = x.i, b = x.i2; for (int i = 0; i < n; i++) a[i] = b[i] / 7 + b[i] % (k - 1) + b[i] / 4; return 0; });
        LOOPS.put("round", (x, n, k) -> { float[] a = x.f; double[] b = x.d; int[] c = x.i; long[] d = x.l; for (int i = 0; i < n; i++) { c[i] = Math.min(255, Math.round(a[i] * k)); d[i] = Math.round(b[i]); } return 0; });
        LOOPS.put("to integers", (x, n, k) -> { float[] a = x.f; double[] b = x.d; short[] c = x.s; long[] d = x.l; for (int i = 0; i < n; i++) { c[i] = (short) ((int) a[i] + (int) b[i]); d[i] = (long) a[i] ^ (long) b[i]; } return 0; });
        LOOPS.put("to floats", (x, n, k) -> { float[] a = x.f; double[] b = x.d; byte[] c = x.b; long[] d = x.l; for (int i = 0; i < n; i++) { a[i] = c[i] + (float) d[i] + (float) b[i]; b[i] = a[i] + (double) d[i] + i; } return 0; });
        LOOPS.put("floating", (x, n, k) -> { double[] a = x.d, b = x.d2; for (int i = 0; i < n; i++) a[i] = Math.fma(Math.floor(a[i]), -b[i + k], Math.sqrt(Math.abs(b[i]))) / Math.rint(b[i]); return 0; });
        LOOPS.put("extremes", (x, n, k) -> { float[] a = x.f, b = x.f2; for (int i = 0; i < n; i++) a[i] = Math.max(Math.min(a[i], b[i + 1]), b[i + 2]); return 0; });
        LOOPS.put("greatest", (x, n, k) -> { double[] a = x.d; double most = -0.0, least = 0; for (int i = 0; i < n; i++) { most = Math.max(most, a[i]); least = Math.min(least, a[i]); } return Double.hashCode(most) * 3L + Double.hashCode(least); });
        LOOPS.put("choice", (x, n, k) -> { float[] a = x.f, b = x.f2; for (int i = 0; i < n; i++) a[i] = !(a[i] < b[i]) ? a[i] : b[i] * 2; return 0; });
        LOOPS.put("bit patterns", (x, n, k) -> { float[] a = x.f; int[] b = x.i; for (int i = 0; i < n; i++) a[i] = Float.intBitsToFloat(b[i] >>> 9 | 0x3f800000); return 0; });
        LOOPS.put("dot", (x, n, k) -> { byte[] a = x.b; short[] b = x.s, c = x.s2; int sum = k; for (int i = 0; i < n; i++) sum += b[i] * c[i]; for (int i = 0; i < n; i++) sum += a[i] & 0xff; return sum; });
        LOOPS.put("sums", (x, n, k) -> { int[] a = x.i; long sum = k; int product = 3, mix = 5, most = -9; for (int i = 0; i < n; i++) { sum -= a[i]; product *= a[i] | 1; mix ^= a[i] * i; if (a[i] > most) most = a[i]; } return sum + product * 7L + mix * 11L + most; });
        LOOPS.put("count", (x, n, k) -> { byte[] a = x.b; long count = 0; for (int i = 0; i < n; i++) if (a[i] > 100 || a[i] == k) count += i; return count; });
        LOOPS.put("hash", (x, n, k) -> { byte[] a = x.b; int hash = k; long wide = 7; for (int i = 0; i < n; i++) hash = 31 * hash + a[i]; for (int i = 0; i < n; i++) { wide *= -1000003; if (a[i] > 0) wide -= a[i]; } return hash + wide; });
        LOOPS.put("decay", (x, n, k) -> { double level = k + 1; for (int i = 0; i < n; i++) level *= 0.999; return Double.hashCode(level); });
        LOOPS.put("hash of some", (x, n, k) -> { int[] a = x.i; int hash = k; for (int i = 0; i < n; i++) if (a[i] > 0) hash = 31 * hash + a[i]; return hash; });
        LOOPS.put("pairs", (x, n, k) -> { float[] a = x.f, b = x.f2; for (int i = 0; i < n; i += 2) { a[i + 1] = b[i + k] - b[i + k + 1]; a[i] = b[i + k] + b[i + k + 1]; } return 0; });
        LOOPS.put("unrolled", (x, n, k) -> { short[] a = x.s; int sum = 0; for (int i = k; i < n; i += 4) { a[i] += 1; a[i + 1] += 2; a[i + 2] *= 3; a[i + 3] ^= 4; } for (int i = 0; i < n / 2; i++) sum += a[2 * i] * 3 - a[2 * i + 1]; return sum; });
        LOOPS.put("every other", (x, n, k) -> { byte[] a = x.b, b = x.b2; for (int i = 0; i < n / 2; i++) a[i + k] = b[2 * i + 1]; for (int i = 0; i < n; i += 2) a[i] = 1; return 0; });
        LOOPS.put("prefix", (x, n, k) -> { int[] a = x.i; int sum = 0; for (int i = 0; i < n; i++) a[i] = sum += a[i]; return sum; });
        LOOPS.put("carried", (x, n, k) -> { int[] a = x.i; for (int i = 0; i < n; i++) a[i + 4] = a[i] + 1; for (int i = 0; i < n; i++) a[i + 1] ^= a[i]; return 0; });
        LOOPS.put("down", (x, n, k) -> { int[] a = x.i, b = x.i2; for (int i = n; i >= 0; i--) a[i + 3] = b[i + k] + i; return 0; });
        LOOPS.put("reverse", (x, n, k) -> { short[] a = x.s, b = x.s2; for (int i = 0; i < n; i++) a[i] = b[SIZE - 1 - k - i]; return 0; });
        LOOPS.put("swap ends", (x, n, k) -> { long[] a = x.l; for (int i = 0, j = n - 1; i < n / 2 + k; i++, j--) { long t = a[i]; a[i] = a[j]; a[j] = t; } return 0; });
        LOOPS.put("two counters", (x, n, k) -> { byte[] a = x.b; char[] b = x.c; int to = k; for (int from = 2; from < n; from++) b[to++] = (char) a[from]; return to; });
        LOOPS.put("fixed element", (x, n, k) -> { double[] a = x.d, b = x.d2; for (int i = 0; i < n; i++) a[i] += b[k * 9] * b[i]; return 0; });
        LOOPS.put("some stored", (x, n, k) -> { int[] a = x.i, b = x.i2; byte[] c = x.b; for (int i = 0; i < n; i++) if (c[i] > 0) a[i] = b[i + k] + 1; else if (i > 0) c[i - 1] = (byte) b[i]; return 0; });
        LOOPS.put("some loaded", (x, n, k) -> { int[] a = x.i; long[] b = x.l; for (int i = 0; i < n; i++) b[i] = i >= 5 && a[i] < 0 ? a[i - 5] : k; return 0; });
        LOOPS.put("search", (x, n, k) -> { byte[] a = x.b; for (int i = 0; i < n; i++) if (a[i] == k) return i; return -1; });
        LOOPS.put("copy until", (x, n, k) -> { short[] a = x.s, b = x.s2; int i = 0, sum = 0; for (; i < n; i++) { a[i] = (short) (b[i + k] + 1); sum += b[i]; if (b[i] > 32600) break; } return i + 1000L * sum; });
        LOOPS.put("long counter", (x, n, k) -> { int[] a = x.i; long sum = 0; for (long i = 0; i < n; i++) sum += a[(int) i] * i; for (long i = Long.MAX_VALUE - n; i < Long.MAX_VALUE; i++) sum ^= i * k; return sum; });
        LOOPS.put("wide steps", (x, n, k) -> { int sum = 0; for (int i = k; i <= 4 * n; i += 4) sum += i * i; for (int i = n; i > -n; i -= 2) sum ^= i; return sum; });
        LOOPS.put("ends of the ints", (x, n, k) -> { int[] a = x.i; long sum = 0; for (int i = Integer.MAX_VALUE - n; i < Integer.MAX_VALUE; i++) sum += a[Integer.MAX_VALUE - i] + (long) (i + k); for (int i = Integer.MIN_VALUE + n; i > Integer.MIN_VALUE; i--) a[i - Integer.MIN_VALUE] = i - k >> 1; return sum; });
        LOOPS.put("counter wraps", (x, n, k) -> { int[] a = x.i; int to = 0; for (int i = Integer.MAX_VALUE - n; i <= Integer.MAX_VALUE - k; i++) a[to++] = i; return to; });
        LOOPS.put("long strides", (x, n, k) -> { long sum = 0; for (int i = Integer.MIN_VALUE + k; i < Integer.MIN_VALUE + (n << 16); i += 1 << 15) sum += i; return sum; });
        LOOPS.put("narrow ends", (x, n, k) -> { byte[] a = x.b, b = x.b2; for (int i = 0; i < n; i++) a[i] = (byte) (a[i] / (b[i + k] >> 7 | 1) + Math.abs(b[i]) / 2 + (a[i] >> 9) + ((b[i] & 0x7f) >>> 8) + (a[i] >>> 28)); return 0; });
        LOOPS.put("unsigned", (x, n, k) -> { char[] a = x.c; short[] b = x.s; for (int i = 0; i < n; i++) a[i] = (char) (Math.max(a[i], b[i]) + (a[i] >> 3) + (a[i] == b[i] ? 1 : 0) + (Integer.compareUnsigned(b[i], a[i + k]) < 0 ? 5 : a[i] / 3)); return 0; });
        LOOPS.put("fixed test", (x, n, k) -> { int[] a = x.i; for (int i = 0; i < n; i++) if (a[i] > 0x60000000) a[i] = Math.addExact(k, Integer.MAX_VALUE - 50); return 0; });
        LOOPS.put("alike pairs", (x, n, k) -> { float[] a = x.f, b = x.f2; for (int i = 0; i < n; i += 2) { a[i] = b[i + k] * 2 + k; a[i + 1] = b[i + k + 1] * 2 + k; } return 0; });
        LOOPS.put("alike fours", (x, n, k) -> { byte[] a = x.b, b = x.b2; for (int i = 0; i < n; i += 4) { a[i + 3] ^= b[i + 4] << 1; a[i + 1] ^= b[i + 2] << 1; a[i + 2] ^= b[i + 3] << 1; a[i] ^= b[i + 1] << 1; } return 0; });
        LOOPS.put("crossed pairs", (x, n, k) -> { int[] a = x.i, b = x.i2; for (int i = 0; i < n; i += 2) { int p = b[i], q = b[i + 1]; a[i] = q + k; a[i + 1] = p + k; } for (int i = 0; i < n; i += 2) { a[i] = a[i] * 3 + i; a[i + 1] = a[i + 1] * 3 + i; } return 0; });
        LOOPS.put("store amid pairs", (x, n, k) -> { int[] a = x.i, b = x.i2; for (int i = 0; i < n / 2; i += 2) { int p = b[i]; a[i] = i; a[i + 1] = k; a[i + 300] = -p; a[i + 301] = -b[i + 1]; } return 0; });
        LOOPS.put("view", (x, n, k) -> { ByteBuffer a = ByteBuffer.wrap(x.b), b = ByteBuffer.wrap(x.b2); for (int i = 0; i < n - 4; i += 4) a.putInt(i + 3, b.getInt(i + k) + 1); return 0; });
        LOOPS.put("direct", (x, n, k) -> { ByteBuffer a = x.direct; long sum = 0; for (int i = 0; i < n; i++) a.putLong(8 * i, i * 77L); for (int i = 0; i < n; i++) sum += a.getInt(4 * i + k); return sum; });
    }

    static final double[] SPECIAL = {0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999997f, 0.49999999999999994, 3e9, -3e9, 1e19, 8388609, 1e300, Double.NEGATIVE_INFINITY, Double.NaN};

    static void fill(Data x, Random random, boolean hasSpecialValues) {
        x.b = new byte[SIZE]; x.s = new short[SIZE]; x.c = new char[SIZE]; x.i = new int[SIZE];
        x.l = new long[SIZE]; x.f = new float[SIZE]; x.d = new double[SIZE];
        for (int i = 0; i < SIZE; i++) {
            long bits = random.nextLong();
            boolean isSpecial = hasSpecialValues && (bits & 0x700) == 0;
            x.l[i] = isSpecial ? Long.MIN_VALUE >> bits : bits;
            x.i[i] = (int) (x.l[i] >> 32);
            x.s[i] = (short) (x.l[i] >> 48);
            x.c[i] = (char) x.s[i];
            x.b[i] = (byte) (x.l[i] >> 56);
            x.d[i] = isSpecial ? SPECIAL[(int) (bits >>> 60)] : x.i[i] / 1e6;
            x.f[i] = (float) x.d[i];
        }
    }

    static Data copy(Data from, boolean shares) {
        Data x = new Data();
        x.b = from.b.clone(); x.s = from.s.clone(); x.c = from.c.clone(); x.i = from.i.clone();
        x.l = from.l.clone(); x.f = from.f.clone(); x.d = from.d.clone(); x.direct = from.direct;
        x.b2 = shares ? x.b : from.b; x.s2 = shares ? x.s : from.s; x.i2 = shares ? x.i : from.i;
        x.l2 = shares ? x.l : from.l; x.f2 = shares ? x.f : from.f; x.d2 = shares ? x.d : from.d;
        return x;
    }

    static long hash(Data x) {
        return Arrays.hashCode(new int[] {
            Arrays.hashCode(x.b), Arrays.hashCode(x.s), Arrays.hashCode(x.c), Arrays.hashCode(x.i),
            Arrays.hashCode(x.l), Arrays.hashCode(x.f), Arrays.hashCode(x.d)
        });
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        Data[] samples = new Data[7];
        for (int i = 0; i < samples.length; i++) {
            fill(samples[i] = new Data(), random, i % 2 == 0);
            samples[i].direct = ByteBuffer.allocateDirect(8 * SIZE).order(ByteOrder.nativeOrder());
        }
        LOOPS.forEach((name, loop) -> {
            long sum = 0;
            // The last rounds run off the ends of the arrays.
            for (int round = 0; round < 1500; round++) {
                Data x = copy(samples[round % samples.length], round % 3 == 0);
                int count = round < 400 ? 500 : round < 1450 ? round % 520 : SIZE - 25 + round % 50;
                try {
                    sum = sum * 31 + loop.run(x, count, round < 400 ? 2 : round % 11 * (round % 4 == 0 ? 6 : 1));
                } catch (IndexOutOfBoundsException | ArithmeticException e) {
                    sum++;
                }
                sum = sum * 31 + hash(x);
            }
            System.out.println(name + " " + sum);
        });
    }
}
