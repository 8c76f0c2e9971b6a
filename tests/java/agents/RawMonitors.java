// agent: native

/** Raw monitors before the VM starts, in threads that are not attached, and in the pause of a collection. */
public class RawMonitors {
    static native void finishHandOver();
    static native void awaitCollection();
    static native void misuse();

    public static void main(String[] arguments) throws Exception {
        finishHandOver();
        Thread waiter = new Thread(RawMonitors::awaitCollection);
        waiter.start();
        while (waiter.isAlive()) {
            System.gc();
            waiter.join(10);
        }
        misuse();
    }
}
