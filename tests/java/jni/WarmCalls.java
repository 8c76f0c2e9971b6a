// mode: -XX:StressGC=500
// mode: -XX:StressDiscard=50 -XX:StressGC=5000
import java.lang.ref.WeakReference;
import java.util.Arrays;

/** Native methods that are called often enough to get compiled stubs. */
public class WarmCalls {
    static final int ROUNDS = 3000;
    static volatile Object sink;
    static volatile boolean isOver;

    static native boolean asBoolean(int bits);
    static native byte asByte(int bits);
    static native char asChar(int bits);
    static native short asShort(int bits);
    static native float half(float value);
    static native Object second(Object first, Object second);
    static native Class<?> own();
    native double many(byte a, double b, long c, float d, char e, double f, long g, float h, short i, double j, long k,
            float l, int m, double n, Object absent, float p, boolean q, double r, String s, float t, int[] u);
    static native int deleteClass();
    static native Object fail(boolean fails);
    static native Object keep(Object object);
    static native String nest(int depth);
    static native Object linger(Object object, int microseconds);
    static native int bound();
    static native void rebind(boolean replaces);

    void litter() { sink = new byte[20_000]; }

    static void values() {
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) {
            int bits = i * 0x01010180;
            sum = sum * 31 + (asBoolean(bits) ? 1 : 0) + asByte(bits) + asChar(bits) + asShort(bits) + (long) half(i);
            sum += (second(sum, null) == null ? 1 : 0) + (Integer) second(null, i) + deleteClass();
            sum += own().getName().length();
            sum += (long) new WarmCalls().many((byte) -i, 2, -3L << 33, 4, (char) -i, 6, 7, 8, (short) -i, 10, 11, 12, -13,
                    14, null, 16, i % 2 == 0, 18, "n" + i, 20, new int[i % 7]);
        }
        System.out.println(sum);
    }

    static void exceptions() {
        int caught = 0;
        for (int i = 0; i < ROUNDS; i++) {
            try {
                fail(i % 3 == 2);
            } catch (IllegalStateException e) {
                caught++;
                if (i == ROUNDS - 1) System.out.println(Arrays.toString(e.getStackTrace()));
            }
        }
        System.out.println(caught + " caught");
        try {
            nest(Integer.MAX_VALUE);
        } catch (StackOverflowError e) {
            System.out.println("overflow");
        }
    }

    static WeakReference<Object> passOften() {
        Object object = new Object();
        for (int i = 0; i < ROUNDS; i++) if (keep(object) != object) throw new AssertionError();
        return new WeakReference<>(object);
    }

    static void locals() {
        WeakReference<Object> passed = passOften();
        System.gc();
        System.out.println("still held " + (passed.get() != null));
        int letters = 0;
        for (int i = 0; i < 200; i++) letters += nest(1 + i % 5).length();
        System.out.println(letters);
    }

    static void collectionsMeanwhile() throws InterruptedException {
        int[] wrong = {0};
        Thread caller = new Thread(() -> {
            for (int i = 0; !isOver; i++) {
                int[] fresh = {i};
                if (((int[]) linger(fresh, i % 1000 == 0 ? 500 : 0))[0] != i) wrong[0]++;
            }
        });
        caller.start();
        for (int i = 0; i < 30; i++) {
            Thread.sleep(1);
            System.gc();
        }
        while (Arrays.stream(caller.getStackTrace()).noneMatch(it -> it.isNativeMethod() && it.getMethodName().equals("linger"))) Thread.yield();
        isOver = true;
        caller.join();
        System.out.println(wrong[0] + " wrong");
    }

    static int callOften() {
        int sum = 0;
        for (int i = 0; i < ROUNDS; i++) sum += bound();
        return sum;
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("WarmCalls");
        values();
        locals();
        exceptions();
        collectionsMeanwhile();
        System.out.println(callOften());
        rebind(true);
        System.out.println(callOften());
        rebind(false);
        System.out.println(callOften());
    }
}
