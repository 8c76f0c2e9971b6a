// mode: -Xbatch
/** Native code's floating-point mode and signal mask do not reach the Java code that it calls. */
public class NativeModes {
    static final int FLUSH_TO_ZERO = 0x9fc0, ROUND_UP = 0x5f80, ALL_TRAPS = 0;
    static volatile double tiny = Double.MIN_NORMAL, one = 1, zero = 0;
    static volatile int[] cell = {1};

    static native boolean computeIn(int mode);

    static native boolean visitWithSignalsBlocked();

    static native long sumByRegions(String text);

    static void compute() {
        System.out.println(Double.toHexString(tiny / 8) + " " + Double.toHexString(one / 3) + " " + one / zero);
    }

    static void computeHereAndInNewThread() throws InterruptedException {
        compute();
        Thread thread = new Thread(NativeModes::compute);
        thread.start();
        thread.join();
    }

    static int length() {
        return cell.length;
    }

    static void meetNullWhenHot() {
        int sum = 0;
        try {
            for (int i = 0; ; i++) {
                sum += length();
                if (i == 100_000) {
                    cell = null;
                }
            }
        } catch (NullPointerException expected) {
            System.out.println("null after " + sum);
        }
    }

    public static void main(String[] args) {
        System.loadLibrary("NativeModes");
        for (int mode : new int[] {FLUSH_TO_ZERO, ROUND_UP, ALL_TRAPS}) {
            System.out.println("the caller has its mode back: " + computeIn(mode));
        }
        System.out.println("blocked again: " + visitWithSignalsBlocked());
        System.out.println(sumByRegions("abc".repeat(100_000)) + " " + sumByRegions("a\u20acc".repeat(100_000)));
    }
}
