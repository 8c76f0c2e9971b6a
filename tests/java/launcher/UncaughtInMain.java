// The exception is reported, then other threads end, then hooks run.
// exit: 1
// compare: stderr
public class UncaughtInMain {
    public static void main(String[] args) {
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new Thread(() -> {
            try {
                main.join();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            System.out.println("main is " + main.getState());
        }).start();
        throw new IllegalStateException("outer", new ArithmeticException("inner"));
    }
}
