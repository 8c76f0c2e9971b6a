// jdk: 25
// needs: optimizer
// javac: --add-modules jdk.incubator.vector
// vm: --add-modules=jdk.incubator.vector -XX:TieredStopAtLevel=1
// mode: -XX:TieredStopAtLevel=4 -Xbatch -XX:OptimizeThreshold=100 -XX:+VerifyIR
// mode: -XX:TieredStopAtLevel=4 -Xbatch -XX:OptimizeThreshold=100 -XX:UseAVX=2 -XX:StressGC=2000
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import jdk.incubator.vector.*;

/** Vectors in memory segments, and the operations that came after JDK 17. HotSpot's optimizer dies of the truncated file. */
public class VectorSegments {
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_256;
    static final VectorSpecies<Byte> BYTES = ByteVector.SPECIES_512;
    static final VectorSpecies<Double> DOUBLES = DoubleVector.SPECIES_256;
    static final int ROUNDS = 4000, SIZE = 256;

    static void stir(MemorySegment memory, int round) {
        for (long at = round & 3; at + INTS.vectorByteSize() <= SIZE; at += INTS.vectorByteSize()) {
            IntVector.fromMemorySegment(INTS, memory, at, BIG_ENDIAN).mul(5).add(round).addIndex(1).intoMemorySegment(memory, at, LITTLE_ENDIAN);
        }
        long start = SIZE - round % 50;
        VectorMask<Byte> tail = BYTES.indexInRange(start, SIZE);
        ByteVector.fromMemorySegment(BYTES, memory, start, LITTLE_ENDIAN, tail).not().intoMemorySegment(memory, start, LITTLE_ENDIAN, tail);
    }

    /** The array and the segment are the same memory. */
    static int aliased(int[] array, MemorySegment view, int round) {
        array[2] = round;
        IntVector.fromMemorySegment(INTS, view, 0, LITTLE_ENDIAN).add(1).intoMemorySegment(view, 4, LITTLE_ENDIAN);
        int seen = array[3];
        IntVector.broadcast(INTS, seen).intoArray(array, 0);
        return array[2] + view.get(ValueLayout.JAVA_INT, 8);
    }

    static long newer(int[] array, int round) {
        IntVector a = IntVector.fromArray(INTS, array, round & 31), b = a.lanewise(VectorOperators.REVERSE);
        VectorMask<Integer> mask = a.lt(b);
        ByteVector bytes = a.reinterpretShape(BYTES, 0).reinterpretAsBytes().addIndex(1);
        DoubleVector reals = (DoubleVector) a.and(0xff).castShape(DOUBLES, 1);
        return a.compress(mask).sub(b.expand(mask)).add(a.selectFrom(b, b.not())).addIndex(3).reduceLanes(VectorOperators.XOR, mask.compress())
            + bytes.compress(bytes.lt((byte) 9)).selectFrom(bytes, bytes.neg()).lane(round & 63)
            + (long) reals.selectFrom(reals.mul(2), reals.neg()).lane(1);
    }

    static int sum(MemorySegment memory) {
        return IntVector.fromMemorySegment(INTS, memory, 0, LITTLE_ENDIAN).reduceLanes(VectorOperators.ADD);
    }

    public static void main(String[] args) throws Exception {
        int[] array = new int[SIZE / 4];
        MemorySegment view = MemorySegment.ofArray(array), outside;
        try (Arena arena = Arena.ofShared()) {
            outside = arena.allocate(SIZE);
            long total = 0;
            for (int round = 0; round < ROUNDS; round++) {
                stir(outside, round);
                stir(view, round);
                total = 31 * total + newer(array, round) + aliased(array, view, round) + sum(outside);
            }
            System.out.println(total + " " + Arrays.hashCode(array) + " " + Arrays.hashCode(outside.toArray(ValueLayout.JAVA_BYTE)));
        }
        try {
            System.out.println(sum(outside));
        } catch (IllegalStateException e) {
            System.out.println("closed");
        }
        try (FileChannel file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, SIZE, Arena.global());
            int total = 0;
            for (int round = 0; round < 5 * ROUNDS; round++) total += sum(mapped);
            file.truncate(0);
            try {
                // The error may come a little late.
                for (int round = 0; round < 100; round++) {
                    total += sum(mapped);
                    Thread.sleep(1);
                }
            } catch (InternalError e) {
                System.out.println("truncated");
            }
        }
    }
}
