// jdk: 21
// vm: -Xss256k -XX:-PrintWarnings -Djdk.virtualThreadScheduler.parallelism=1
// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=1
// mode: -Xbatch -XX:OptimizeThreshold=256 -XX:CompileOnly=LockAtStackEnd*,java.util.concurrent.locks.*
// mode: -Xbatch -XX:OptimizeThreshold=256 -XX:CompileOnly=LockAtStackEnd*,*ReentrantLock*,*.AbstractQueuedSynchronizer,*.Unsafe
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/**
 * A stack overflow never leaves a `ReentrantLock` locked without an owner, on either kind of thread. In the last mode,
 * setting the owner is the only call that is not inlined.
 */
public class LockAtStackEnd {
    static void lockAll(ReentrantLock[] locks, int index) {
        locks[index].lock();
        if (index + 1 < locks.length) {
            lockAll(locks, index + 1);
        }
    }

    static ReentrantLock[] locks(int count) {
        return Stream.generate(ReentrantLock::new).limit(count).toArray(ReentrantLock[]::new);
    }

    static void padded(int padding, ReentrantLock[] locks) {
        if (padding == 0) {
            lockAll(locks, 0);
        } else {
            padded(padding - 1, locks);
        }
    }

    static void check() {
        int overflows = 0, broken = 0;
        ReentrantLock[] locks = locks(120_000);
        for (int padding = 0; padding < 8; padding++) {
            try {
                padded(padding, locks);
            } catch (StackOverflowError overflow) {
                overflows++;
            }
            for (int index = 0; locks[index].isLocked(); index++) {
                if (locks[index].isHeldByCurrentThread()) {
                    locks[index].unlock();
                } else {
                    broken++;
                    locks[index] = new ReentrantLock();
                }
            }
            Thread.yield();
        }
        System.out.println(overflows + " overflows, " + broken + " broken locks");
    }

    public static void main(String[] args) throws InterruptedException {
        check();
        Thread.ofVirtual().start(LockAtStackEnd::check).join();
    }
}
