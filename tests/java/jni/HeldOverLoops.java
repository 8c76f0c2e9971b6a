// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=100 -XX:CompileOnly=HeldOverLoops
/** Loops are taken over while they run, with what JNI has locked below, between and above the locks of their frames. */
public class HeldOverLoops {
    static final Object FIRST = new Object(), SECOND = new Object(), NATIVE = new Object();
    static final int ROUNDS = 100_000;

    static native void enter(Object monitor);

    static native void exit(Object monitor);

    static synchronized long aboveTheMethods() {
        enter(NATIVE);
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) sum += i ^ sum >> 3;
        return sum;
    }

    static long above(boolean enters) {
        long sum = 0;
        synchronized (FIRST) {
            if (enters) enter(NATIVE);
            for (int i = 0; i < ROUNDS; i++) sum += i ^ sum >> 3;
        }
        if (!enters) enter(NATIVE);
        return sum;
    }

    static synchronized long between() {
        enter(NATIVE);
        long sum = 0;
        synchronized (SECOND) {
            for (int i = 0; i < ROUNDS; i++) sum += i ^ sum >> 3;
        }
        return sum;
    }

    static long below() {
        enter(NATIVE);
        long sum = 0;
        synchronized (FIRST) {
            synchronized (SECOND) {
                for (int i = 0; i < ROUNDS; i++) sum += i ^ sum >> 3;
            }
        }
        return sum;
    }

    static void report(String name, long sum) {
        System.out.print(name + " " + sum);
        for (Object monitor : new Object[] {HeldOverLoops.class, FIRST, SECOND, NATIVE}) {
            System.out.print(" " + Thread.holdsLock(monitor));
        }
        System.out.println();
        exit(NATIVE);
    }

    public static void main(String[] args) {
        System.loadLibrary("HeldOverLoops");
        report("above the method's", aboveTheMethods());
        // The second call finds the code that the first has asked for.
        report("none", above(false));
        report("above", above(true));
        report("between", between());
        report("below", below());
    }
}
