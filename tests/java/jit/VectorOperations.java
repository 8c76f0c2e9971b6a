// jdk: 17
// needs: optimizer
// javac: --add-modules jdk.incubator.vector
// vm: --add-modules=jdk.incubator.vector -XX:TieredStopAtLevel=1
// mode: -XX:TieredStopAtLevel=4 -Xbatch -XX:OptimizeThreshold=70 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -XX:TieredStopAtLevel=4 -Xbatch -XX:OptimizeThreshold=70 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -XX:TieredStopAtLevel=4 -Xbatch -XX:OptimizeThreshold=70 -XX:BaselineThreshold=2 -XX:UseAVX=0
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import jdk.incubator.vector.*;
import jdk.incubator.vector.Vector;

/** Each operation of the Vector API, in a copy of a class of its own, where the species and the operator are constants. */
@SuppressWarnings({"unchecked", "rawtypes"})
public class VectorOperations {
    static final int ROUNDS = 150, LENGTH = 200;
    static final int UNARY = 0, BINARY = 1, WITH_SCALAR = 2, TERNARY = 3, COMPARE = 4, TEST = 5, REDUCE = 6, CONVERT = 7, MASKS = 8,
        SHUFFLES = 9, SLICES = 10, LANES = 11, MEMORY = 12, SCATTERED = 13;
    static final Class<?>[] TYPES = {byte.class, short.class, int.class, long.class, float.class, double.class};
    static final VectorShape[] SHAPES = {VectorShape.S_64_BIT, VectorShape.S_128_BIT, VectorShape.S_256_BIT, VectorShape.S_512_BIT};

    record Case(int family, VectorSpecies species, VectorOperators.Operator operator, VectorSpecies other) {}

    interface Work {
        /** Puts its results, which may be vectors, masks, shuffles, numbers or arrays, into `out`. */
        void run(Object numbers, boolean[] bits, int[] indices, int at, Object[] out);
    }

    /** JDK 17 cannot widen without the sign. */
    static final boolean IS_OLD = Runtime.version().feature() < 21;
    static Case next;

    static final class Kernel implements Work {
        static final int FAMILY = next.family();
        static final VectorSpecies S = next.species(), OTHER = next.other();
        static final VectorOperators.Operator OP = next.operator();

        @Override
        public void run(Object numbers, boolean[] bits, int[] indices, int at, Object[] out) {
            Vector a = S.fromArray(numbers, at), b = S.fromArray(numbers, at + 33);
            VectorMask m = VectorMask.fromArray(S, bits, at);
            int lane = at & S.length() - 1;
            switch (FAMILY) {
                case UNARY -> {
                    out[0] = a.lanewise((VectorOperators.Unary) OP);
                    out[1] = a.lanewise((VectorOperators.Unary) OP, m);
                }
                case BINARY -> {
                    b = OP == VectorOperators.DIV ? b.blend(3, b.compare(VectorOperators.EQ, 0)) : b;
                    out[0] = a.lanewise((VectorOperators.Binary) OP, b);
                    out[1] = a.lanewise((VectorOperators.Binary) OP, b, m);
                }
                case WITH_SCALAR -> {
                    out[0] = a.lanewise((VectorOperators.Binary) OP, at - 20);
                    out[1] = a.lanewise((VectorOperators.Binary) OP, 5, m);
                }
                case TERNARY -> {
                    out[0] = a.lanewise((VectorOperators.Ternary) OP, b, S.fromArray(numbers, 7));
                    out[1] = a.lanewise((VectorOperators.Ternary) OP, b, a, m);
                }
                case COMPARE -> {
                    out[0] = a.compare((VectorOperators.Comparison) OP, b);
                    out[1] = a.compare((VectorOperators.Comparison) OP, b, m).toLong();
                    out[2] = a.compare((VectorOperators.Comparison) OP, 1).trueCount();
                }
                case TEST -> out[0] = a.test((VectorOperators.Test) OP);
                case REDUCE -> {
                    out[0] = a.reduceLanesToLong((VectorOperators.Associative) OP);
                    out[1] = a.reduceLanesToLong((VectorOperators.Associative) OP, m);
                }
                case CONVERT -> {
                    out[0] = a.castShape(OTHER, 0);
                    // The bits of a NaN are no part of a conversion's contract.
                    Vector ordered = a.blend(2, a.compare(VectorOperators.NE, a));
                    out[1] = ordered.reinterpretShape(OTHER, 0).viewAsIntegralLanes();
                    out[2] = OP == null ? null : a.convertShape((VectorOperators.Conversion) OP, OTHER, 0);
                    out[3] = S.length() == OTHER.length() ? m.cast(OTHER) : null;
                }
                case MASKS -> {
                    VectorMask n = VectorMask.fromLong(S, at * 0x9e3779b97f4a7c15L);
                    VectorMask range = S.indexInRange(at, 30);
                    out[0] = m.and(n).or(range.andNot(m)).eq(n.not());
                    out[1] = m.firstTrue() + 100 * m.lastTrue() + 10_000 * n.trueCount();
                    out[2] = (m.anyTrue() ? 1 : 0) + (m.allTrue() ? 2 : 0) + (range.allTrue() ? 4 : 0) + (n.laneIsSet(lane) ? 8 : 0);
                    out[3] = a.blend(b, n).add(m.toVector());
                    boolean[] stored = new boolean[70];
                    n.intoArray(stored, 3);
                    out[4] = stored;
                }
                case SHUFFLES -> {
                    VectorShuffle shuffle = VectorShuffle.fromArray(S, indices, at);
                    out[0] = a.rearrange(shuffle.wrapIndexes());
                    out[1] = a.rearrange(shuffle, b);
                    out[2] = a.rearrange(VectorShuffle.iota(S, at, 3, true), m);
                    out[3] = VectorShuffle.iota(S, at - 9, 2, false);
                    out[4] = shuffle.wrapIndexes().toVector().selectFrom(b);
                    out[5] = a.toShuffle();
                }
                case SLICES -> {
                    out[0] = a.slice(lane, b);
                    out[1] = (at & 1) == 0 ? a.unslice(lane, b, 0) : a.unslice(lane, b, 1);
                    out[2] = S.zero().addIndex(1).add(b.slice(1));
                }
                case LANES -> out[0] = swapLanes(a, b, lane);
                case MEMORY -> {
                    out[0] = copyMasked(numbers, at, m, S.indexInRange(LENGTH - lane, LENGTH), LENGTH - lane);
                    out[1] = copyMasked(numbers, at, m, S.indexInRange(-lane, LENGTH), -lane);
                }
                default -> out[0] = scatter(numbers, indices, at, m);
            }
        }

        static Vector swapLanes(Vector a, Vector b, int lane) {
            int last = S.length() - 1;
            if (a instanceof ByteVector v) return v.withLane(lane, ((ByteVector) b).lane(last)).withLane(0, v.lane(lane));
            if (a instanceof ShortVector v) return v.withLane(lane, ((ShortVector) b).lane(last)).withLane(0, v.lane(lane));
            if (a instanceof IntVector v) return v.withLane(lane, ((IntVector) b).lane(last)).withLane(0, v.lane(lane));
            if (a instanceof LongVector v) return v.withLane(lane, ((LongVector) b).lane(last)).withLane(0, v.lane(lane));
            if (a instanceof FloatVector v) return v.withLane(lane, ((FloatVector) b).lane(last)).withLane(0, v.lane(lane));
            return ((DoubleVector) a).withLane(lane, ((DoubleVector) b).lane(last)).withLane(0, ((DoubleVector) a).lane(lane));
        }

        /** The second copy reaches beyond one end of both arrays. */
        static Object copyMasked(Object numbers, int at, VectorMask m, VectorMask tail, int end) {
            Object copy = Array.newInstance(S.elementType(), LENGTH);
            if (S.elementType() == byte.class) {
                ByteVector.fromArray(S, (byte[]) numbers, at, m).intoArray((byte[]) copy, 1);
                ByteVector.fromArray(S, (byte[]) numbers, end, tail).intoArray((byte[]) copy, end, tail.and(m));
            } else if (S.elementType() == short.class) {
                ShortVector.fromArray(S, (short[]) numbers, at, m).intoArray((short[]) copy, 1);
                ShortVector.fromArray(S, (short[]) numbers, end, tail).intoArray((short[]) copy, end, tail.and(m));
            } else if (S.elementType() == int.class) {
                IntVector.fromArray(S, (int[]) numbers, at, m).intoArray((int[]) copy, 1);
                IntVector.fromArray(S, (int[]) numbers, end, tail).intoArray((int[]) copy, end, tail.and(m));
            } else if (S.elementType() == double.class) {
                DoubleVector.fromArray(S, (double[]) numbers, at, m).intoArray((double[]) copy, 1);
                DoubleVector.fromArray(S, (double[]) numbers, end, tail).intoArray((double[]) copy, end, tail.and(m));
            }
            return copy;
        }

        static Object scatter(Object numbers, int[] indices, int at, VectorMask m) {
            Object copy = Array.newInstance(S.elementType(), LENGTH);
            if (S.elementType() == byte.class) {
                ByteVector.fromArray(S, (byte[]) numbers, 9, indices, at).intoArray((byte[]) copy, 9, indices, 1, m);
            } else if (S.elementType() == long.class) {
                LongVector.fromArray(S, (long[]) numbers, 9, indices, at).intoArray((long[]) copy, 9, indices, 1, m);
            } else if (S.elementType() == float.class) {
                FloatVector.fromArray(S, (float[]) numbers, 9, indices, at, m).intoArray((float[]) copy, 9, indices, 1);
            }
            return copy;
        }
    }

    public static void main(String[] args) throws Throwable {
        byte[] kernel;
        try (InputStream in = VectorOperations.class.getResourceAsStream("VectorOperations$Kernel.class")) {
            kernel = in.readAllBytes();
        }
        for (Case it : cases()) {
            next = it;
            Class<?> copy = MethodHandles.lookup().defineHiddenClass(kernel, true).lookupClass();
            Work work = (Work) copy.getDeclaredConstructor().newInstance();
            System.out.println(it.family() + " " + it.species() + " " + it.operator() + " " + it.other() + ": " + checksum(work, it));
        }
    }

    /** The machine code has tests for each size, so here the sizes take turns. */
    static List<Case> cases() throws IllegalAccessException {
        List<Case> cases = new ArrayList<>();
        Random random = new Random(1);
        for (Class<?> type : TYPES) {
            for (VectorOperators.Operator operator : operators()) {
                for (int family : familiesOf(operator, type)) {
                    cases.add(new Case(family, VectorSpecies.of(type, SHAPES[random.nextInt(4)]), operator, null));
                }
            }
            for (int family = MASKS; family <= SCATTERED; family++) {
                for (int shape = family & 1; shape < SHAPES.length; shape += 2) {
                    cases.add(new Case(family, VectorSpecies.of(type, SHAPES[shape]), null, null));
                }
            }
            for (Class<?> to : TYPES) {
                for (int count = 0; count < 2; count++) {
                    VectorSpecies from = VectorSpecies.of(type, SHAPES[random.nextInt(4)]), other = VectorSpecies.of(to, SHAPES[random.nextInt(4)]);
                    boolean widens = !IS_OLD && !isFloating(type) && !isFloating(to) && from.elementSize() < other.elementSize();
                    cases.add(new Case(CONVERT, from, widens ? VectorOperators.Conversion.ofReinterpret(type, to) : null, other));
                }
            }
        }
        return cases;
    }

    static List<VectorOperators.Operator> operators() throws IllegalAccessException {
        List<VectorOperators.Operator> all = new ArrayList<>();
        for (Field field : VectorOperators.class.getFields()) {
            all.add((VectorOperators.Operator) field.get(null));
        }
        all.sort(Comparator.comparing(VectorOperators.Operator::name));
        return all;
    }

    static int[] familiesOf(VectorOperators.Operator operator, Class<?> type) {
        // `VectorMath` has those whose last bit may differ.
        boolean isInexact = !operator.compatibleWith(int.class) && !List.of("SQRT", "FMA").contains(operator.name());
        if (operator instanceof VectorOperators.Conversion || !operator.compatibleWith(type)) return new int[0];
        if (operator instanceof VectorOperators.Test) return new int[] {TEST};
        if (isInexact || operator.name().endsWith("_BITS") && type != int.class) return new int[0];
        if (operator instanceof VectorOperators.Unary) return new int[] {UNARY};
        if (operator instanceof VectorOperators.Ternary) return new int[] {TERNARY};
        if (operator instanceof VectorOperators.Comparison) return new int[] {COMPARE};
        if (operator.name().matches("LSHL|ASHR|LSHR|ROL|ROR")) return isFloating(type) ? new int[0] : new int[] {BINARY, WITH_SCALAR};
        boolean reduces = operator.name().matches("MIN|MAX|ADD|MUL|AND|OR|XOR");
        return reduces ? new int[] {BINARY, REDUCE} : new int[] {BINARY};
    }

    static boolean isFloating(Class<?> type) {
        return type == float.class || type == double.class;
    }

    static long checksum(Work work, Case it) {
        Random random = new Random(2);
        Object numbers = numbers(it.species().elementType(), random);
        boolean[] bits = new boolean[LENGTH];
        int[] indices = new int[LENGTH];
        for (int index = 0; index < LENGTH; index++) {
            bits[index] = index < 20 || index > 40 && random.nextBoolean();
            indices[index] = random.nextInt(it.species().length() + 12) - 6;
        }
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            Object[] out = new Object[6];
            work.run(numbers, bits, indices, round * 7 % 64, out);
            for (Object result : out) {
                sum = 31 * sum + hash(result);
            }
        }
        return sum;
    }

    static Object numbers(Class<?> type, Random random) {
        double[] special = {0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 1, -1, 3e9, -1e19, 0.5};
        Object numbers = Array.newInstance(type, LENGTH);
        for (int index = 0; index < LENGTH; index++) {
            long bits = random.nextInt(4) == 0 ? random.nextInt(3) - 1 : random.nextLong() >> random.nextInt(64);
            double real = random.nextInt(3) == 0 ? special[random.nextInt(special.length)] : bits / 8.0;
            if (type == byte.class) Array.setByte(numbers, index, (byte) bits);
            else if (type == short.class) Array.setShort(numbers, index, (short) bits);
            else if (type == int.class) Array.setInt(numbers, index, (int) bits);
            else if (type == long.class) Array.setLong(numbers, index, bits);
            else if (type == float.class) Array.setFloat(numbers, index, (float) real);
            else Array.setDouble(numbers, index, real);
        }
        return numbers;
    }

    static int hash(Object result) {
        if (result instanceof Vector vector) result = vector.toArray();
        if (result instanceof VectorMask mask) result = mask.toArray();
        if (result instanceof VectorShuffle shuffle) result = shuffle.toArray();
        return java.util.Arrays.deepHashCode(new Object[] {result});
    }
}
