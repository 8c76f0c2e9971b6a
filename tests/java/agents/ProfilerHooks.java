// agent: native
// jdk: 11
// vm: -Xlog:disable

import java.util.concurrent.locks.LockSupport;

/** What profilers rely on besides JVMTI: finding a thread's record, and wrapping `Unsafe.park`. */
public class ProfilerHooks {
    static native boolean hasRecordAsSpecificValue(Thread current);
    static native void wrapPark(boolean isOn);
    static native int wrappedParks();

    public static void main(String[] arguments) throws Exception {
        Thread other = new Thread(() -> System.out.println("another: " + hasRecordAsSpecificValue(Thread.currentThread())));
        other.start();
        other.join();
        System.out.println("main: " + hasRecordAsSpecificValue(Thread.currentThread()));

        for (boolean isOn : new boolean[] {true, false}) {
            wrapPark(isOn);
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
            LockSupport.parkNanos(1000);
            System.out.println("wrapped: " + wrappedParks());
        }
    }
}
