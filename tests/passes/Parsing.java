import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.function.IntUnaryOperator;

public class Parsing {
    static final int[] TABLE = new int[Integer.getInteger("size", 8)];
    static final MethodHandle PLUS_FIVE;

    static {
        try {
            MethodHandle sum = MethodHandles.lookup().unreflect(Integer.class.getMethod("sum", int.class, int.class));
            PLUS_FIVE = MethodHandles.insertArguments(sum, 1, 5);
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    int field;

    int overridable() {
        return field;
    }

    // after parsing: 0 Guard
    static int staticFinalsAreConstants(int index) {
        return TABLE[index & TABLE.length - 1];
    }

    // after parsing: 1 Binary(Mul)
    static int valuesAreNumbered(int a, int b) {
        return a * b + (b * a >> 1);
    }

    // after parsing: 1 Load
    // after parsing: 1 Guard
    static int loadsAndChecksAreMadeOnce(Parsing object) {
        object.field = object.field + object.field;
        return object.field;
    }

    // after parsing: 0 Call
    // after parsing: 0 ClassOf
    static int hierarchyNeedsNoCheck(Parsing object) {
        return object.overridable();
    }

    // after parsing: 0 Call
    // after parsing: 1 Guard(Equal, UnexpectedClass)
    static int profileInlinesInterfaces(IntUnaryOperator operator, int value) {
        return operator.applyAsInt(value);
    }

    // after parsing: 0 Call
    static int handlesFoldAway(int value) throws Throwable {
        return (int) PLUS_FIVE.invokeExact(value);
    }

    // after parsing: 0 If
    // after parsing: 0 Call
    static int untakenBranchesAreLeftOut(int value) {
        return value < 0 ? System.identityHashCode(TABLE) : value;
    }

    // after parsing: 0 Throw
    // after parsing: 0 Call
    static int throwsBecomeJumps(RuntimeException prepared) {
        try {
            throw prepared;
        } catch (RuntimeException caught) {
            return 1;
        }
    }

    // after parsing: 0 Call
    static int unusedExceptionsAreNotMade(int divisor) {
        try {
            return 100 / divisor;
        } catch (ArithmeticException unused) {
            return -1;
        }
    }

    // after parsing: 1 If
    static int castAndNullTestShareABranch(Object value) {
        Parsing object = (Parsing) value;
        return object == null ? 0 : object.field;
    }

    // after parsing: 0 Volatile
    static Object newObjectsNeedNoFence(int value) {
        return new java.util.concurrent.atomic.AtomicInteger(value);
    }

    // after parsing: 1 Call(Leaf
    // after parsing: 0 Poll
    static int routinesReplaceLibraryLoops(String a, String b) {
        return a.compareTo(b);
    }

    // after parsing: 1 Pause
    static void spinWaitsPause() {
        Thread.onSpinWait();
    }

    public static void main(String[] args) throws Throwable {
        Parsing object = new Parsing();
        RuntimeException prepared = new RuntimeException();
        for (int round = 0; round < 2000; round++) {
            staticFinalsAreConstants(round);
            valuesAreNumbered(round, round);
            loadsAndChecksAreMadeOnce(object);
            hierarchyNeedsNoCheck(object);
            profileInlinesInterfaces(value -> value + 1, round);
            handlesFoldAway(round);
            untakenBranchesAreLeftOut(round);
            throwsBecomeJumps(prepared);
            unusedExceptionsAreNotMade(round % 3);
            castAndNullTestShareABranch(round % 2 == 0 ? object : null);
            newObjectsNeedNoFence(round);
            routinesReplaceLibraryLoops("one", "other");
            spinWaitsPause();
        }
    }
}
