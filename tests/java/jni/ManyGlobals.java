// vm: -Xmx64m
// mode: -XX:StressGC=20000 -XX:+VerifyHeap

/** Global references that some threads make and others delete, in blocks whose other slots have long been left alone. */
public class ManyGlobals {
    static final int COUNT = 20_000;
    static Object garbage;

    static native long make(Object object, boolean weak);

    static native void delete(long reference, boolean weak);

    static native Object get(long reference);

    static native int kind(long reference);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("ManyGlobals");
        long[] strong = new long[COUNT];
        long[] weak = new long[COUNT];
        for (int i = 0; i < COUNT; i++) fill(strong, weak, i, 0);
        System.gc();
        for (int round = 1; round <= 3; round++) {
            int now = round;
            Thread[] threads = new Thread[3];
            for (int n = 0; n < threads.length; n++) {
                int first = n;
                threads[n] = new Thread(() -> {
                    for (int i = first; i < COUNT; i += 3 + now) {
                        delete(strong[i], false);
                        delete(weak[i], true);
                        fill(strong, weak, i, now);
                        garbage = new byte[2000];
                    }
                });
                threads[n].start();
            }
            for (Thread thread : threads) thread.join();
            for (int i = 0; i < 400; i++) garbage = new byte[100_000];
            report(strong, weak);
        }
        for (int i = 0; i < COUNT; i += 2) delete(strong[i], false);
        System.gc();
        int cleared = 0;
        for (int i = 0; i < COUNT; i++) {
            if (get(weak[i]) == null) cleared += i % 2 == 0 ? 1 : COUNT;
        }
        System.out.println("cleared: " + cleared);
    }

    static void fill(long[] strong, long[] weak, int index, int round) {
        int[] object = {index, round};
        strong[index] = make(object, false);
        weak[index] = make(object, true);
    }

    static void report(long[] strong, long[] weak) {
        int right = 0;
        int rounds = 0;
        for (int i = 0; i < COUNT; i++) {
            int[] object = (int[]) get(strong[i]);
            if (object[0] == i && object == get(weak[i]) && kind(strong[i]) == 2 && kind(weak[i]) == 3) right++;
            rounds += object[1];
        }
        System.out.println("right: " + right + ", sum of rounds: " + rounds);
    }
}
