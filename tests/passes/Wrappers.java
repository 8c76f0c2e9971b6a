// javac: --add-modules jdk.incubator.vector
// vm: --add-modules=jdk.incubator.vector
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/** Only what every x86-64 processor has. */
public class Wrappers {
    static final VectorSpecies<Integer> S = IntVector.SPECIES_128;
    static final IntVector STEP = IntVector.broadcast(S, 3);
    static Object kept;

    // after wrappers: 0 New
    // after wrappers: 0 Call
    // after wrappers: 1 Vector(16) = Phi
    static int accumulates(int[] numbers) {
        IntVector sum = IntVector.zero(S);
        for (int at = 0; at < numbers.length; at += S.length()) sum = sum.add(IntVector.fromArray(S, numbers, at));
        return sum.reduceLanes(VectorOperators.ADD);
    }

    // after wrappers: 1 New(
    // after wrappers: 0 New in loops
    // after hoisting: 0 VectorAccess in loops
    static IntVector escapesAfterItsLoop(IntVector from, int count) {
        for (int round = 0; round < count; round++) from = STEP.add(from);
        return from;
    }

    // after wrappers: 1 New(
    // after wrappers: 0 New in loops
    static void isMadeOnceForManyUses(Object[] places, int value) {
        IntVector vector = STEP.add(value);
        for (int at = 0; at < places.length; at++) places[at] = vector;
    }

    // after wrappers: 0 New
    static int merges(int value) {
        return ((value & 1) == 0 ? STEP : STEP.add(value)).lane(2);
    }

    public static void main(String[] args) {
        int[] numbers = new int[128];
        Object[] places = new Object[30];
        for (int round = 0; round < 600; round++) {
            kept = accumulates(numbers) + merges(round);
            kept = escapesAfterItsLoop(STEP, 20 + (round & 7));
            isMadeOnceForManyUses(places, round);
        }
    }
}
