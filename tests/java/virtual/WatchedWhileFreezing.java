// jdk: 25
// mode: -XX:StressGC=20
import java.util.concurrent.locks.LockSupport;

/** A stack trace thaws a thread's older frames, perhaps just while that thread is allocating room to freeze the younger. */
public class WatchedWhileFreezing {
    static synchronized int descend(int depth) {
        if (depth % 60 == 0) Thread.yield();
        return depth == 0 ? 0 : descend(depth - 1) + 1;
    }

    public static void main(String[] args) throws Exception {
        Thread worker = Thread.startVirtualThread(() -> {
            int sum = 0;
            for (int round = 0; round < 2000; round++) sum += descend(240);
            System.out.println(sum + " " + Thread.holdsLock(WatchedWhileFreezing.class));
        });
        while (worker.isAlive()) {
            worker.getStackTrace();
            // The library holds an unmounted thread back while it takes its trace.
            LockSupport.parkNanos(50_000);
        }
    }
}
