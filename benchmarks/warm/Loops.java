import java.lang.invoke.*;
import java.nio.*;
import java.util.*;

/** Loops over arrays, most of which can run on vectors. */
class Loops {
    static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    static Operation blendPixels() {
        byte[] a = Operation.bytes(4096), b = Operation.bytes(4097), mixed = new byte[4096];
        return seed -> {
            int weight = seed & 0xff;
            for (int i = 0; i < mixed.length; i++) mixed[i] = (byte) ((a[i] & 0xff) * weight + (b[i] & 0xff) * (255 - weight) >> 8);
            return mixed[17];
        };
    }

    static Operation widenSamples() {
        short[] samples = new short[2048];
        ByteBuffer.wrap(Operation.bytes(4096)).asShortBuffer().get(samples);
        float[] scaled = new float[samples.length];
        return seed -> {
            for (int i = 0; i < samples.length; i++) scaled[i] = samples[i] / 32768f * seed;
            return (long) scaled[5];
        };
    }

    static Operation truncateDoubles() {
        double[] values = Operation.doubles(1024);
        long[] whole = new long[values.length];
        return seed -> {
            for (int i = 0; i < values.length; i++) whole[i] = (long) (values[i] * seed);
            return whole[9];
        };
    }

    static Operation greatestDouble() {
        double[] values = Operation.doubles(2048);
        return seed -> {
            double most = -seed;
            for (double value : values) most = Math.max(most, value);
            return (long) (most * 1e9);
        };
    }

    static Operation shiftDown() {
        int[] from = Operation.ints(2049, 1000), to = new int[2049];
        return seed -> {
            for (int i = from.length - 1; i > 0; i--) to[i] = from[i - 1] + seed;
            return to[100];
        };
    }

    static Operation hammingDistance() {
        byte[] a = Operation.bytes(4096), b = Operation.bytes(4104);
        return seed -> {
            int distance = seed;
            for (int i = 0; i < a.length; i += 8) distance += Long.bitCount((long) LONGS.get(a, i) ^ (long) LONGS.get(b, i));
            return distance;
        };
    }

    static Operation countMatches() {
        int[] values = Operation.ints(2048, 100);
        return seed -> {
            int count = 0;
            for (int value : values) if (value < (seed & 63)) count++;
            return count;
        };
    }

    static Operation findValue() {
        int[] values = Operation.ints(1024, 1 << 30);
        return seed -> {
            int wanted = values[512 + (seed & 511)];
            for (int i = 0; i < values.length; i++) if (values[i] == wanted) return i;
            return -1;
        };
    }

    static Operation polynomialHash() {
        byte[] text = Operation.bytes(1000);
        return seed -> {
            int hash = seed;
            for (byte letter : text) hash = 33 * hash + letter;
            return hash;
        };
    }

    static Operation shortRows() {
        int[][] rows = new int[64][];
        Arrays.setAll(rows, row -> Operation.ints(3 + row % 20, 50));
        return seed -> {
            long sum = seed;
            for (int[] row : rows) for (int value : row) sum += value;
            return sum;
        };
    }

    static Operation matrixProduct() {
        double[][] a = new double[48][], b = new double[48][], product = new double[48][48];
        Arrays.setAll(a, row -> Operation.doubles(48 + row));
        Arrays.setAll(b, row -> Operation.doubles(100 + row));
        return seed -> {
            for (int i = 0; i < 48; i++) for (int j = 0; j < 48; j++) {
                double sum = seed;
                for (int k = 0; k < 48; k++) sum += a[i][k] * b[k][j];
                product[i][j] = sum;
            }
            return (long) product[3][4];
        };
    }

    static Operation histogram() {
        byte[] data = Operation.bytes(4096);
        return seed -> {
            int[] counts = new int[256];
            for (byte value : data) counts[value & 0xff]++;
            return counts[seed & 0xff];
        };
    }

    static Operation prefixSums() {
        int[] values = Operation.ints(2048, 100);
        long[] sums = new long[values.length + 1];
        return seed -> {
            sums[0] = seed;
            for (int i = 0; i < values.length; i++) sums[i + 1] = sums[i] + values[i];
            return sums[values.length];
        };
    }

    static Operation interleaved() {
        float[] points = new float[2048], moved = new float[2048];
        for (int i = 0; i < points.length; i++) points[i] = i % 17;
        return seed -> {
            for (int i = 0; i < points.length; i += 2) {
                moved[i] = points[i] * 2 + seed;
                moved[i + 1] = points[i + 1] * 2 + seed;
            }
            return (long) moved[33];
        };
    }

    static Operation sparseProduct() {
        double[] values = Operation.doubles(4096), vector = Operation.doubles(512);
        int[] columns = Operation.ints(4096, 512);
        return seed -> {
            double total = seed;
            for (int row = 0; row < 512; row++) {
                double sum = 0;
                for (int i = 8 * row; i < 8 * row + 8; i++) sum += values[i] * vector[columns[i]];
                total += sum;
            }
            return (long) total;
        };
    }
}
