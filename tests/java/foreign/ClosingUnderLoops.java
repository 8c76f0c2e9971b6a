// jdk: 22
// needs: optimizer
// vm: -XX:TieredStopAtLevel=1
// mode: -XX:TieredStopAtLevel=4 -Xbatch -XX:+VerifyIR
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Semaphore;

/**
 * Loops that check their arena once, before they start, must notice that it is closed and its memory unmapped. The
 * optimizer of HotSpot 25 crashes on the last of them, so only rjava runs with one.
 */
public class ClosingUnderLoops {
    static final long COUNT = 16 << 20;
    static Object kept;

    interface Loop {
        long run(MemorySegment numbers, long rounds);
    }

    static long read(MemorySegment numbers, long rounds) {
        long sum = 0;
        for (long round = 0; round < rounds; round++) {
            sum += numbers.getAtIndex(JAVA_INT, round & 0xffff);
        }
        return sum;
    }

    static long nested(MemorySegment numbers, long rounds) {
        for (long round = 0; round < rounds; round += 500) {
            for (long at = 0; at < 500; at++) {
                numbers.setAtIndex(JAVA_INT, at, (int) round);
            }
        }
        return rounds;
    }

    static long allocating(MemorySegment numbers, long rounds) {
        for (long round = 0; round < rounds; round++) {
            kept = new int[numbers.getAtIndex(JAVA_INT, round & 0xffff) + 200];
        }
        return rounds;
    }

    public static void main(String[] args) throws InterruptedException {
        for (Loop loop : new Loop[] {ClosingUnderLoops::read, ClosingUnderLoops::nested, ClosingUnderLoops::allocating}) {
            for (int attempt = 0; attempt < 2; attempt++) {
                Arena arena = Arena.ofShared();
                MemorySegment numbers = arena.allocate(JAVA_INT, COUNT);
                Semaphore isWarm = new Semaphore(0);
                Thread user = Thread.ofPlatform().start(() -> {
                    for (int call = 0; call < 4000; call++) {
                        loop.run(numbers, 500);
                    }
                    isWarm.release();
                    try {
                        loop.run(numbers, Long.MAX_VALUE - 1000);
                    } catch (IllegalStateException closed) {
                        System.out.println(closed.getMessage());
                    }
                });
                isWarm.acquire();
                Thread.sleep(20);
                arena.close();
                user.join();
            }
        }
    }
}
