/**
 * A write to a volatile field reaches other threads, and so does all that was written before it. A plain field has no
 * such promise: a compiler may read it once, before the loop. Compare a run with -Xint.
 */
public class VolatileVisibility {
    private static String message;
    private static volatile boolean volatileFlag;
    private static boolean plainFlag;

    public static void main(String[] args) throws InterruptedException {
        Thread careful = start(() -> {
            while (!volatileFlag) {}
            System.out.println("volatile: saw the flag, and the message \"" + message + "\"");
        });
        Thread careless = start(() -> {
            while (!plainFlag) {}
        });
        Thread.sleep(500); // Time for both loops to be compiled.

        message = "hello";
        volatileFlag = true;
        careful.join();

        plainFlag = true;
        careless.join(1000);
        System.out.println(careless.isAlive() ? "plain: still spinning" : "plain: saw the flag, this time");
    }

    private static Thread start(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
