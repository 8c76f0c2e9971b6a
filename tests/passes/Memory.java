import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

public class Memory {
    static final VarHandle PLAIN, NEXT;

    static {
        try {
            PLAIN = MethodHandles.lookup().findVarHandle(Memory.class, "plain", int.class);
            NEXT = MethodHandles.lookup().findVarHandle(Memory.class, "next", Object.class);
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    int plain;
    volatile int flag;
    Object next;

    // after lowering: 3 WriteBarrier
    static void referencesTakeTheBarrier(Memory object, Object[] array, Object value) {
        array[0] = value;
        NEXT.compareAndSet(object, value, (Object) array);
        object.next = value;
    }

    // after lowering: 3 Store
    // after lowering: 0 WriteBarrier
    static Memory nullsNumbersAndNewObjectsDoNot(Memory object, int number) {
        object.next = null;
        object.plain = number;
        Memory fresh = new Memory();
        fresh.next = object;
        return fresh;
    }

    // after lowering: 1 Store(flag Volatile)
    // after lowering: 2 Load(flag Volatile)
    static int volatileAccessesAllStay(Memory object, int number) {
        object.flag = number;
        return object.flag + object.flag;
    }

    // after lowering: 1 Store(plain Release)
    // after lowering: 1 Load(plain Acquire)
    // after lowering: 1 Load(plain Opaque)
    // after lowering: 0 Volatile
    static int handlesKeepTheirOrder(Memory object, int number) {
        PLAIN.setRelease(object, number);
        return (int) PLAIN.getAcquire(object) + (int) PLAIN.getOpaque(object);
    }

    // after lowering: 1 Fence(Acquire)
    // after lowering: 1 Fence(Release)
    // after lowering: 1 Fence(Full)
    static void fencesKeepTheirKind() {
        VarHandle.acquireFence();
        VarHandle.releaseFence();
        VarHandle.fullFence();
    }

    // after lowering: 1 Filled
    static byte[] copiesAreNotZeroed(byte[] bytes, int length) {
        return java.util.Arrays.copyOf(bytes, bytes.length + length);
    }

    public static void main(String[] args) {
        Memory object = new Memory();
        Object[] array = new Object[1];
        for (int round = 0; round < 2000; round++) {
            referencesTakeTheBarrier(object, array, object);
            nullsNumbersAndNewObjectsDoNot(object, round);
            volatileAccessesAllStay(object, round);
            handlesKeepTheirOrder(object, round);
            fencesKeepTheirKind();
            copiesAreNotZeroed(new byte[9], 1);
        }
    }
}
