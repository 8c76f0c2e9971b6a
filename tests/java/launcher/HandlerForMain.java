// exit: 1
// compare: stderr
public class HandlerForMain {
    public static void main(String[] args) {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> System.out.println(thread.getName() + ": " + e));
        throw new IllegalStateException("handled");
    }
}
