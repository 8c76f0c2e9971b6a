/** An initializer may hand a method's id to another thread, and wait for that thread's call. */
public class DuringInitializer {
    static class Callee {
        static {
            remember(Callee.class);
            callOnAnotherThread();
        }

        static void called() { System.out.println("called"); }
    }

    static native void remember(Class<?> callee);
    static native void call();

    static void callOnAnotherThread() {
        Thread caller = new Thread(DuringInitializer::call);
        caller.start();
        while (caller.isAlive()) Thread.yield();
    }

    public static void main(String[] args) {
        System.loadLibrary("DuringInitializer");
        Callee.called();
    }
}
