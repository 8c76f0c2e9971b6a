// needs: compiler
// mode: -XX:StressDeopt=300
// mode: -XX:TieredStopAtLevel=1
/** JNI enters and leaves monitors that compiled code has entered very often. */
public class KeptAndEntered {
    int value;

    static native int enter(Object monitor);
    static native int exit(Object monitor);

    synchronized void increment() { value++; }

    static KeptAndEntered used() {
        KeptAndEntered counter = new KeptAndEntered();
        for (int i = 0; i < 50_000; i++) counter.increment();
        return counter;
    }

    static Thread blockedOn(KeptAndEntered counter) {
        Thread other = new Thread(counter::increment);
        other.start();
        while (other.getState() != Thread.State.BLOCKED) Thread.yield();
        return other;
    }

    static void outlastsItsFrame(boolean isWantedInside) throws InterruptedException {
        KeptAndEntered counter = used();
        Thread other = null;
        synchronized (counter) {
            enter(counter);
            if (isWantedInside) other = blockedOn(counter);
        }
        if (!isWantedInside) other = blockedOn(counter);
        Thread.sleep(20);
        System.out.println("inside " + counter.value + " " + Thread.holdsLock(counter));
        exit(counter);
        other.join();
        System.out.println("after " + counter.value);
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("KeptAndEntered");
        try {
            exit(used());
        } catch (IllegalMonitorStateException e) {
            System.out.println("cannot exit");
        }
        outlastsItsFrame(false);
        outlastsItsFrame(true);
    }
}
