// compare: stderr
/** What a library does for itself: registering natives, attaching threads and handling signals. */
public class Library {
    static native int registered();
    static native int rebind(int step);
    static native String runThread(String name, boolean daemon, boolean fail);
    static native int detachFromJava();
    static native void describe(Throwable thrown);
    static native boolean survivesOwnFault();
    static native boolean receivesOwnSignal();

    static final Object LOCK = new Object();
    static Thread attached;

    static void loaded(int machines) {
        System.out.println("JNI_OnLoad sees " + machines + " VM");
    }

    static void plain() {}

    static Error bare(String message) {
        Error error = new Error(message);
        error.setStackTrace(new StackTraceElement[0]);
        return error;
    }

    static Object onNativeThread(boolean fail) {
        Thread it = attached = Thread.currentThread();
        System.out.println(it + " " + it.isDaemon() + " " + it.getState() + " " + new Error().getStackTrace().length);
        if (fail) throw bare("left pending");
        return LOCK;
    }

    static int lengthOf(int[] values) {
        try {
            return values.length;
        } catch (NullPointerException expected) {
            return 1;
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("Library");
        for (int step = 0; step < 4; step++) {
            try {
                System.out.println(registered());
            } catch (UnsatisfiedLinkError error) {
                System.out.println(error);
            }
            try {
                rebind(step);
            } catch (NoSuchMethodError error) {
                System.out.println(error);
            }
        }
        System.out.println(runThread("worker", false, false));
        System.out.println(runThread(null, true, false));
        synchronized (LOCK) {
            System.out.println("detaching has released the lock; " + attached.getState());
        }
        System.out.println(runThread("failing", false, true));
        System.out.println(detachFromJava());
        describe(bare("described"));
        System.out.println(survivesOwnFault() + " " + receivesOwnSignal());
        int nulls = 0;
        for (int round = 0; round < 50_000; round++) nulls += lengthOf(round % 1000 == 0 ? null : new int[0]);
        System.out.println(nulls + " " + survivesOwnFault());
    }
}
