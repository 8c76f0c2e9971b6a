// jdk: 17
// needs: optimizer
// javac: --add-modules jdk.incubator.vector
// vm: --add-modules=jdk.incubator.vector
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:StressDeopt=7 -XX:StressGC=500
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:UseAVX=2 -XX:StressDeopt=23
import java.util.Arrays;
import java.util.function.IntFunction;
import jdk.incubator.vector.*;

/** Vectors that go round loops, merge, escape, are locked, and are live when their code is left. */
public class VectorObjects {
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_256, WIDE = IntVector.SPECIES_512;
    static final VectorSpecies<Double> DOUBLES = DoubleVector.SPECIES_128;
    static final int ROUNDS = 3000, LATE = ROUNDS - 100;
    static final int[] NUMBERS = new int[256];
    static final IntVector STEP = IntVector.broadcast(INTS, 3).addIndex(2);
    static Object kept;

    record Pair(IntVector first, VectorMask<Integer> second) {}

    static Object accumulator(int round) {
        IntVector sum = IntVector.zero(WIDE), product = IntVector.broadcast(WIDE, 1);
        for (int at = 0; at < NUMBERS.length; at += WIDE.length()) {
            IntVector next = IntVector.fromArray(WIDE, NUMBERS, at).add(round);
            sum = sum.add(next);
            product = next.or(1).mul(product);
        }
        return sum.sub(product);
    }

    static Object liveAtDeoptimization(int round) {
        IntVector vector = IntVector.fromArray(INTS, NUMBERS, round & 63).mul(round);
        VectorMask<Integer> mask = vector.lt(STEP);
        VectorShuffle<Integer> shuffle = VectorShuffle.iota(INTS, round, 3, true);
        DoubleVector reals = DoubleVector.broadcast(DOUBLES, round).addIndex(1).sqrt();
        ByteVector small = (ByteVector) vector.castShape(ByteVector.SPECIES_64, 0);
        Pair pair = new Pair(vector.neg(), mask.not());
        return round == LATE ? "" + vector + mask + shuffle + reals + small + pair : vector.rearrange(shuffle).reduceLanes(VectorOperators.ADD, mask);
    }

    static Object outOfBounds(int round) {
        IntVector sum = STEP;
        try {
            for (int at = 0; at < (round < LATE ? 256 : 300); at += INTS.length()) {
                sum = sum.add(IntVector.fromArray(INTS, NUMBERS, at));
            }
        } catch (IndexOutOfBoundsException e) {
            return sum.not();
        }
        return sum;
    }

    static Object escapesSometimes(int round) {
        IntVector vector = STEP;
        Object[] seen = new Object[3];
        for (int count = 0; count < 20; count++) {
            vector = vector.add(round);
            if ((count + round) % 7 == 0) seen[count / 7] = vector;
            if (count == round % 31) break;
        }
        kept = seen;
        return Arrays.toString(seen) + vector;
    }

    static Object startsAsNull(int round) {
        IntVector best = null;
        for (int at = 0; at < (round & 3) * 16; at += INTS.length()) {
            IntVector next = IntVector.fromArray(INTS, NUMBERS, at);
            best = best == null ? next : best.max(next);
        }
        return best;
    }

    static Object changesSpecies(int round) {
        Vector<Integer> vector = IntVector.broadcast(INTS, round);
        for (int count = 0; count < 12; count++) {
            vector = round > LATE && count == 5 ? vector.reinterpretShape(WIDE, 0) : vector.add(vector);
        }
        return vector;
    }

    static IntVector goOn(IntVector from, int times) {
        for (int count = 0; count < times; count++) {
            from = STEP.add(count).max(from == null ? STEP : from).add(1);
        }
        return from;
    }

    static Object comesFromOutside(int round) {
        return goOn(round == LATE ? null : STEP.mul(round), 15);
    }

    static Object locked(int round) {
        Object vector = (round & 1) == 0 ? STEP.add(round) : STEP.neg(), other = STEP.sub(round);
        synchronized (vector) {
            synchronized (other) {
                return round == LATE ? Thread.holdsLock(vector) + " " + Thread.holdsLock(other) : vector;
            }
        }
    }

    static Object acrossCalls(int round) {
        IntVector wide = IntVector.fromArray(WIDE, NUMBERS, round & 127), sum = wide;
        for (int count = 0; count < 3; count++) {
            if (round % 1000 == 999) System.gc();
            sum = sum.add(String.valueOf(round * 0.37 + count).length()).sub(wide.lanewise(VectorOperators.ASHR, count));
        }
        return sum;
    }

    /** Its loops are entered by on-stack replacement. */
    static Object longLoops() {
        IntVector outer = STEP, inner = STEP.neg();
        VectorMask<Integer> mask = INTS.maskAll(false);
        for (int row = 0; row < 20; row++) {
            for (int column = 0; column < 10_000; column++) {
                inner = STEP.add(column).add(inner, mask).lanewise(VectorOperators.ROL, 3);
                mask = inner.lt(outer).or(mask.not());
            }
            outer = outer.add(inner);
        }
        return outer + " " + mask;
    }

    static void report(String name, IntFunction<Object> work) {
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            sum = 31 * sum + String.valueOf(work.apply(round)).hashCode();
        }
        System.out.println(name + " " + sum);
    }

    public static void main(String[] args) {
        Arrays.setAll(NUMBERS, index -> index * 0x9e3779b9 >> 20);
        report("accumulator", VectorObjects::accumulator);
        report("live at deoptimization", VectorObjects::liveAtDeoptimization);
        report("out of bounds", VectorObjects::outOfBounds);
        report("escapes sometimes", VectorObjects::escapesSometimes);
        report("starts as null", VectorObjects::startsAsNull);
        report("changes species", VectorObjects::changesSpecies);
        report("comes from outside", VectorObjects::comesFromOutside);
        report("locked", VectorObjects::locked);
        report("across calls", VectorObjects::acrossCalls);
        System.out.println(longLoops());
    }
}
