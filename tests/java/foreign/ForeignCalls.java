// jdk: 25
// vm: --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.Collections;
import java.util.stream.LongStream;

public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG);
    static final StructLayout LARGE = MemoryLayout.structLayout(MemoryLayout.sequenceLayout(5, JAVA_INT));

    static MethodHandle c(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor, options);
    }

    static MemorySegment stub(String name, FunctionDescriptor descriptor, Arena arena) throws Exception {
        MethodHandle target = MethodHandles.lookup().findStatic(ForeignCalls.class, name, descriptor.toMethodType());
        return LINKER.upcallStub(target, descriptor, arena);
    }

    static int compare(MemorySegment left, MemorySegment right) {
        return Integer.compare(left.get(JAVA_INT, 0), right.get(JAVA_INT, 0));
    }

    static MemorySegment combine(MemorySegment mixed, byte b, float f, MemorySegment large) {
        System.gc();
        MemorySegment result = Arena.ofAuto().allocate(MIXED);
        result.set(JAVA_DOUBLE, 0, mixed.get(JAVA_DOUBLE, 0) + f);
        result.set(JAVA_LONG, 8, mixed.get(JAVA_LONG, 8) + b + large.getAtIndex(JAVA_INT, 4));
        return result;
    }

    static long digits(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return LongStream.of(a, b, c, d, e, f, g, h, i).reduce(0, (sum, digit) -> 10 * sum + digit);
    }

    static MemorySegment onNativeThread(MemorySegment argument) {
        System.out.println("attached as a daemon " + Thread.currentThread().isDaemon());
        return argument;
    }

    public static void main(String[] args) throws Throwable {
        try (Arena arena = Arena.ofShared()) {
            FunctionDescriptor length = FunctionDescriptor.of(JAVA_LONG, ADDRESS);
            System.out.println((long) c("strlen", length).invokeExact(arena.allocateFrom("twelve chars")));
            MemorySegment onHeap = MemorySegment.ofArray("a heap array\0".getBytes()).asSlice(2);
            System.out.println((long) c("strlen", length, Linker.Option.critical(true)).invokeExact(onHeap));
            System.out.println((double) c("ldexp", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_INT)).invokeExact(1.5, -2));

            MemorySegment text = arena.allocate(64);
            FunctionDescriptor format = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT, JAVA_DOUBLE);
            c("sprintf", format, Linker.Option.firstVariadicArg(2)).invoke(text, arena.allocateFrom("%d %.2f"), -4, 2.5);
            System.out.println(text.getString(0));

            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            c("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno")).invoke(state, -1);
            System.out.println("errno " + state.get(JAVA_INT, 0));

            AddressLayout toInt = ADDRESS.withTargetLayout(JAVA_INT);
            MemorySegment numbers = arena.allocateFrom(JAVA_INT, 5, -3, 9, 0, 2);
            c("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                .invoke(numbers, 5L, 4L, stub("compare", FunctionDescriptor.of(JAVA_INT, toInt, toInt), arena));
            System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));

            FunctionDescriptor structures = FunctionDescriptor.of(MIXED, MIXED, JAVA_BYTE, JAVA_FLOAT, LARGE);
            MemorySegment mixed = arena.allocateFrom(JAVA_LONG, Double.doubleToLongBits(0.25), 1000);
            MemorySegment combined = (MemorySegment) LINKER.downcallHandle(stub("combine", structures, arena), structures)
                .invoke(arena, mixed, (byte) -1, 2f, numbers);
            System.out.println(combined.get(JAVA_DOUBLE, 0) + " " + combined.get(JAVA_LONG, 8));

            FunctionDescriptor nine = FunctionDescriptor.of(JAVA_LONG, Collections.nCopies(9, JAVA_LONG).toArray(MemoryLayout[]::new));
            System.out.println(LINKER.downcallHandle(stub("digits", nine, arena), nine).invoke(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L));

            MemorySegment id = arena.allocate(JAVA_LONG);
            c("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, ADDRESS))
                .invoke(id, MemorySegment.NULL, stub("onNativeThread", FunctionDescriptor.of(ADDRESS, ADDRESS), arena), MemorySegment.NULL);
            c("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(id.get(JAVA_LONG, 0), MemorySegment.NULL);
        }
    }
}
