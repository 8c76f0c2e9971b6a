/** What every generated program inherits, and the main method that runs a range of them. */
public abstract class Support {
    static final int ROUNDS = 360;
    static final int LENGTH = 64;

    interface Step {
        int apply(int value);
    }

    interface Marked {}

    static class Cell implements Step {
        int i;
        long l;
        double d;
        byte b;
        Cell next;

        Cell(int i) {
            this.i = i;
        }

        Cell link(Cell other) {
            next = other;
            return this;
        }

        synchronized int bump(int by) {
            return i += by;
        }

        @Override
        public int apply(int value) {
            return value + i;
        }
    }

    static class Doubler extends Cell implements Marked {
        Doubler(int i) {
            super(i);
        }

        @Override
        public int apply(int value) {
            return 2 * value - i++;
        }
    }

    static final class Divider extends Doubler {
        Divider(int i) {
            super(i);
        }

        @Override
        public int apply(int value) {
            return i / (value & 31);
        }
    }

    static final class Signal extends RuntimeException {
        final int value;

        Signal(int value) {
            super(null, null, false, false);
            this.value = value;
        }
    }

    /** Gives the first of its values, but from some phase on any of them now and then. */
    final class Skewed<T> {
        private final int odds, firstPhase;
        private final T[] values;

        Skewed(int odds, int firstPhase, T[] values) {
            this.odds = odds;
            this.firstPhase = firstPhase;
            this.values = values;
        }

        T next() {
            // In the last phase everything comes to pass.
            return values[phase >= firstPhase && dice.nextInt(phase == 5 ? 2 : odds) == 0 ? dice.nextInt(values.length) : 0];
        }
    }

    static int si;
    static long sl;
    static volatile int vi;

    int fi;
    long fl;
    float ff;
    double fd;
    short fs;
    char fc;
    Cell kept = new Cell(3);
    int[] ia = new int[LENGTH], ib = new int[LENGTH];
    long[] la = new long[LENGTH], lb = new long[LENGTH];
    float[] fa = new float[LENGTH], fb = new float[LENGTH];
    double[] da = new double[LENGTH], db = new double[LENGTH];
    byte[] ba = new byte[LENGTH], bb = new byte[LENGTH];
    char[] ca = new char[LENGTH], cb = new char[LENGTH];
    short[] sa = new short[LENGTH], sb = new short[LENGTH];
    final java.nio.ByteBuffer direct = java.nio.ByteBuffer.allocateDirect(LENGTH);
    final Cell[] cells = new Cell[8];
    final Object[] loose = {kept, null, new Doubler(1), null};
    /** Three have cells. What the last one holds has no reference where a cell has. */
    final Object[][] rows = {linked(1), linked(2), linked(3), {new long[] {-15, -15, -15, -15, -15, -15}}};
    final java.util.Random dice = new java.util.Random(1);
    boolean changes;
    /** Grows as the rounds go by, so that what the profiles have never seen comes to pass. */
    int phase;
    long checksum;

    abstract long m0(int a, long b, double c, Cell e);

    final void note(long value) {
        checksum = checksum * 31 + value;
    }

    final void note(double value) {
        note(Double.doubleToLongBits(value));
    }

    final void note(Cell cell) {
        note(cell == null ? -1 : cell.i + cell.l + cell.b + Double.doubleToLongBits(cell.d));
    }

    private static Cell[] linked(int value) {
        return new Cell[] {new Cell(0).link(new Cell(value))};
    }

    /** Unless `changes` is set this is its first argument, which the optimizer finds out late. */
    final int last(int first, int count) {
        for (int at = 0; at < count; at++) {
            if (changes) {
                first = at;
            }
        }
        return first;
    }

    final <T> T last(T first, T other, int count) {
        for (int at = 0; at < count; at++) {
            if (changes) {
                first = other;
            }
        }
        return first;
    }

    static <T extends Cell> T ring(T cell) {
        cell.next = cell;
        return cell;
    }

    static <T> T copy(T from, T to) {
        System.arraycopy(from, 0, to, 0, 2);
        return to;
    }

    /** Throws an `OutOfMemoryError` that takes no collection. */
    final void exhaust(int value) {
        note(new long[Integer.MAX_VALUE - (value & 1)].length);
    }

    /** Recurses with monitors held, and may throw from the bottom. */
    final int nest(Cell cell, int depth) {
        synchronized (depth % 2 == 0 ? cell : this) {
            return depth == 0 ? 100 / (cell.i & 3) : nest(cell, depth - 1) + 1;
        }
    }

    private void refill(int seed) {
        for (int at = 0; at < LENGTH; at++) {
            note(ia[at] + ib[at] + la[at] + lb[at] + ba[at] + bb[at] + ca[at] + cb[at] + sa[at] + sb[at]);
            note(fa[at]);
            note(fb[at]);
            note(da[at]);
            note(db[at]);
            seed = seed * 69_069 + 1;
            ia[at] = seed >> (at & 31);
            la[at] = (long) seed * seed >> at;
            da[at] = fa[at] = (seed >> 20) / 8f;
            ba[at] = (byte) (seed >> 9);
            ca[at] = (char) (sa[at] = (short) (seed >> 13));
        }
    }

    private long run() {
        int[] edges = {0, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, 1, LENGTH, Integer.MAX_VALUE - 3};
        double[] oddities = {Double.NaN, -0.0, 1e300, Double.NEGATIVE_INFINITY, 2.5, Double.longBitsToDouble(0x7ff0000000000001L), -1};
        si = vi = 0;
        sl = 0;
        java.util.Arrays.setAll(cells, Cell::new);
        for (int round = 0; round < ROUNDS; round++) {
            phase = Math.max(0, round / 40 - 3);
            if (round % 40 == 0) {
                refill(round);
                cells[phase] = phase == 0 ? kept : phase < 3 ? new Doubler(round) : phase < 5 ? new Divider(7) : null;
            }
            boolean isOdd = phase > 1 && round % 4 == 0;
            int a = isOdd ? edges[round % edges.length] : round * 7 % 50;
            double c = isOdd ? oddities[round % oddities.length] : round / 4.0;
            try {
                note(m0(a, isOdd ? (long) a << 32 : 1000L * round, c, cells[round & 7]));
            } catch (RuntimeException | OutOfMemoryError thrown) {
                note(thrown.getClass().getName().hashCode());
            }
            note(fi + fl + fs + fc + si + sl + vi + (Thread.holdsLock(this) || kept != null && Thread.holdsLock(kept) ? 1 : 0));
            note(ff + fd);
            note(kept);
        }
        refill(0);
        java.util.Arrays.stream(cells).forEach(this::note);
        return checksum;
    }

    /** Takes the first seed and the number of programs. */
    public static void main(String[] args) throws ReflectiveOperationException {
        int first = Integer.parseInt(args[0]);
        for (int seed = first; seed < first + Integer.parseInt(args[1]); seed++) {
            System.out.println(((Support) Class.forName("P" + seed).getDeclaredConstructor().newInstance()).run());
        }
    }
}
