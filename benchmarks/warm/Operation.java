import java.util.Random;

/** A short piece of work. Each method {@code static Operation name()} in this folder prepares one. */
public interface Operation {
    /** The result depends on the seed alone. */
    long run(int seed) throws Throwable;

    /** Takes a class, a method and seconds. Prints a checksum, then the nanoseconds of one run in the best tenth of a second. */
    static void main(String[] args) throws Throwable {
        Operation operation = (Operation) Class.forName(args[0]).getDeclaredMethod(args[1]).invoke(null);
        long deadline = System.nanoTime() + (long) (1e9 * Double.parseDouble(args[2]));
        long cold = checksum(operation, 8);
        double least = Double.POSITIVE_INFINITY;
        int runs = 8;
        do {
            long began = System.nanoTime(), elapsed = 0, done = 0;
            while (elapsed < 100_000_000) {
                Sink.number = checksum(operation, runs);
                done += runs;
                long earlier = elapsed;
                elapsed = System.nanoTime() - began;
                runs = elapsed - earlier < 200_000 ? Math.min(2 * runs, 1 << 20) : runs;
            }
            least = Math.min(least, (double) elapsed / done);
        } while (System.nanoTime() < deadline);
        System.out.println(cold + " " + checksum(operation, 8));
        System.out.println(least);
        System.exit(0);
    }

    private static long checksum(Operation operation, int runs) throws Throwable {
        long sum = 0;
        for (int seed = 0; seed < runs; seed++) {
            sum = Long.rotateLeft(sum, 5) ^ operation.run(seed);
        }
        return sum;
    }

    static int[] ints(int count, int bound) {
        return new Random(count).ints(count, 0, bound).toArray();
    }

    static double[] doubles(int count) {
        return new Random(count).doubles(count).toArray();
    }

    static byte[] bytes(int count) {
        byte[] bytes = new byte[count];
        new Random(count).nextBytes(bytes);
        return bytes;
    }

    /** Keeps results from being optimized away. */
    final class Sink {
        static long number;
        static Object object;
    }
}
