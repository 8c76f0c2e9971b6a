// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=256 -XX:CompileOnly=DeepUnlocking
/** An exception deoptimizes each of many frames that hold monitors. Each frame keeps its own until it is left. */
public class DeepUnlocking {
    static final Object[] SHARED = {new Object(), new Object(), new Object()};
    static int unheld;

    static int descend(int depth, boolean fails) {
        Object own = depth % 4 == 0 ? new Object() : SHARED[depth % 3];
        synchronized (own) {
            try {
                if (depth > 0) {
                    return descend(depth - 1, fails) + 1;
                } else if (fails) {
                    throw new IllegalStateException();
                }
                return 0;
            } finally {
                unheld += Thread.holdsLock(own) ? 0 : 1;
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread deep = new Thread(null, () -> {
            for (int round = 0; round < 500; round++) {
                descend(20, false);
            }
            try {
                descend(20_000, true);
            } catch (IllegalStateException expected) {
                System.out.println(unheld + " not held inside, held after: " + java.util.Arrays.stream(SHARED).anyMatch(Thread::holdsLock));
            }
        }, "deep", 64 << 20);
        deep.start();
        deep.join();
    }
}
