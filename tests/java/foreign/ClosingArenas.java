// jdk: 21
// preview: yes
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CountDownLatch;

/** Closing a shared arena waits for a long access to it, and for no access to another. */
public class ClosingArenas {
    /** The C library unmaps a block of this size when it is freed. */
    static final long SIZE = 40 << 20;
    static volatile boolean isOver;

    static void compareHalves(MemorySegment segment) {
        segment.asSlice(0, SIZE / 2).mismatch(segment.asSlice(SIZE / 2));
    }

    public static void main(String[] args) throws Exception {
        Arena other = Arena.ofShared();
        MemorySegment[] segments = {other.allocate(SIZE), null};
        Thread bystander = Thread.ofPlatform().start(() -> {
            while (!isOver) compareHalves(segments[0]);
        });
        for (int round = 0; round < 3; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(SIZE);
            CountDownLatch hasBegun = new CountDownLatch(1);
            Thread reader = (round == 0 ? Thread.ofVirtual() : Thread.ofPlatform()).start(() -> {
                try {
                    for (hasBegun.countDown(); ; ) compareHalves(segment);
                } catch (IllegalStateException e) {
                    System.out.println(e.getMessage());
                }
            });
            hasBegun.await();
            Thread.sleep(10);
            close(arena);
            reader.join();
        }
        for (int round = 0; round < 50; round++) Arena.ofShared().close();
        isOver = true;
        bystander.join();
    }

    /** JDK 21 allows a VM to refuse while the arena itself is in use. */
    static void close(Arena arena) throws InterruptedException {
        try {
            arena.close();
        } catch (IllegalStateException e) {
            if (Runtime.version().feature() > 21) throw e;
            Thread.sleep(1);
            close(arena);
        }
    }
}
