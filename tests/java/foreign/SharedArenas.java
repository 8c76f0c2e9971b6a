// jdk: 22
import java.lang.foreign.*;
import java.util.concurrent.CountDownLatch;

/** Closing an arena stops a hot loop that reads it, before the memory is gone. */
public class SharedArenas {
    public static void main(String[] args) throws InterruptedException {
        for (int round = 0; round < 4; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(64 << 20);
            CountDownLatch isHot = new CountDownLatch(1);
            Thread reader = Thread.ofPlatform().start(() -> {
                try {
                    for (long i = 0, sum = 0; sum == 0; i++) {
                        sum += segment.get(ValueLayout.JAVA_BYTE, i & 0xffff);
                        if (i == 100_000) {
                            isHot.countDown();
                        }
                    }
                } catch (IllegalStateException e) {
                    System.out.println(e);
                }
            });
            isHot.await();
            Thread.sleep(200);
            arena.close();
            reader.join();
        }
    }
}
