/** Pauses, handshakes and monitors go on working after the program has forbidden itself the system call membarrier. */
public class ForbiddenBarrier {
    static volatile boolean isOver;
    static int count;

    static native boolean forbid();
    static native void noteAffinity(boolean pins);
    static native boolean hasNotedAffinity();

    static synchronized void increment() { count++; }

    static void count() {
        for (int i = 0; i < 100_000; i++) increment();
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("ForbiddenBarrier");
        count();
        Thread inAndOut = new Thread(() -> {
            while (!isOver) hasNotedAffinity();
        });
        inAndOut.start();
        System.out.println("forbidden " + forbid());

        Thread rival = new Thread(ForbiddenBarrier::count);
        synchronized (ForbiddenBarrier.class) {
            rival.start();
            while (rival.getState() != Thread.State.BLOCKED) Thread.yield();
            // Long enough for the rival to make sure that it has been heard.
            Thread.sleep(50);
        }
        count();
        rival.join();
        System.out.println("counted " + count);

        for (boolean pins : new boolean[] {false, true}) {
            noteAffinity(pins);
            System.gc();
            System.out.println("has frames " + (inAndOut.getStackTrace().length > 0));
            System.out.println("same affinity " + hasNotedAffinity());
        }
        isOver = true;
    }
}
