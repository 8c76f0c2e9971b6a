// jdk: 25
// vm: --enable-native-access=ALL-UNNAMED
// mode: -XX:StressGC=2000
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;

/** Downcalls that are made often enough to get compiled stubs. */
public class WarmForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG);
    static final StructLayout FLOATS = MemoryLayout.structLayout(JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT);
    static final StructLayout ODD = MemoryLayout.structLayout(MemoryLayout.sequenceLayout(21, JAVA_BYTE));
    static final int ROUNDS = 500;

    interface Call { Object make(MethodHandle function, int round) throws Throwable; }

    static void repeat(String name, FunctionDescriptor descriptor, Call call, Linker.Option... options) throws Throwable {
        MethodHandle function = LINKER.downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), descriptor, options);
        int hash = 0;
        for (int round = 0; round < ROUNDS; round++) hash = 31 * hash + call.make(function, round).hashCode();
        System.out.println(name + " " + hash + " " + call.make(function, 3));
    }

    static String bytes(Object segment) { return Arrays.toString(((MemorySegment) segment).toArray(JAVA_BYTE)); }

    static double back(byte a, long b, float c, short d, int e, int f, int g, int h, double i) {
        if (d % 100 == 0) System.gc();
        return a + b + c + d + e * 10 + f * 100 + g * 1000 + h + i;
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("WarmForeignCalls");
        Arena arena = Arena.ofAuto();
        repeat("negate", FunctionDescriptor.of(JAVA_BYTE, JAVA_BYTE), (f, i) -> f.invoke((byte) i));
        repeat("is_odd", FunctionDescriptor.of(JAVA_BOOLEAN, JAVA_CHAR), (f, i) -> f.invoke((char) -i));
        repeat("swap", FunctionDescriptor.of(MIXED, MIXED),
            (f, i) -> bytes(f.invoke(arena, arena.allocateFrom(JAVA_LONG, Double.doubleToLongBits(i), -i))));
        repeat("rotate", FunctionDescriptor.of(FLOATS, FLOATS),
            (f, i) -> bytes(f.invoke(arena, arena.allocateFrom(JAVA_FLOAT, i, 2, 3))));
        repeat("shift", FunctionDescriptor.of(ODD, ODD, JAVA_INT),
            (f, i) -> bytes(f.invoke(arena, arena.allocate(ODD).fill((byte) -i), 5)));
        repeat("many", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_INT, JAVA_DOUBLE, JAVA_LONG, JAVA_FLOAT, JAVA_SHORT, JAVA_DOUBLE,
                JAVA_LONG, JAVA_FLOAT, JAVA_BYTE, JAVA_DOUBLE, JAVA_LONG, JAVA_FLOAT, JAVA_INT, JAVA_DOUBLE, JAVA_SHORT,
                JAVA_FLOAT, JAVA_DOUBLE, JAVA_FLOAT),
            (f, i) -> f.invoke(-i, 2d, 3L << 32, 4f, (short) -5, 6d, 7L, 8f, (byte) i, 10d, 11L, 12f, -13, 14d, (short) -i, 16f, 17d, 18f));
        repeat("total", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_INT, JAVA_DOUBLE, JAVA_DOUBLE),
            (f, i) -> f.invoke(2, 0.5, (double) i), Linker.Option.firstVariadicArg(1));

        FunctionDescriptor ofInt = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
        Linker.Option errno = Linker.Option.captureCallState("errno");
        MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
        repeat("set_errno", ofInt, (f, i) -> f.invoke(state, i) + " " + state.get(JAVA_INT, 0), errno);
        repeat("set_errno", ofInt, (f, i) -> {
            int[] onHeap = new int[3];
            return f.invoke(MemorySegment.ofArray(onHeap).asSlice(4), i) + Arrays.toString(onHeap);
        }, errno, Linker.Option.critical(true));
        repeat("twice", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT), (f, i) -> {
            MemorySegment numbers = i % 2 == 0 ? arena.allocateFrom(JAVA_INT, 1, i, 3) : MemorySegment.ofArray(new int[] {1, i, 3});
            f.invoke(numbers.asSlice(4), 2);
            return bytes(numbers);
        }, Linker.Option.critical(true));

        FunctionDescriptor callback = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_LONG, JAVA_FLOAT, JAVA_SHORT, JAVA_INT,
            JAVA_INT, JAVA_INT, JAVA_INT, JAVA_DOUBLE);
        MethodHandle target = MethodHandles.lookup().findStatic(WarmForeignCalls.class, "back", callback.toMethodType());
        MemorySegment stub = LINKER.upcallStub(target, callback, arena);
        repeat("call_back", FunctionDescriptor.of(JAVA_DOUBLE, ADDRESS, JAVA_INT), (f, i) -> f.invoke(stub, i));
    }
}
