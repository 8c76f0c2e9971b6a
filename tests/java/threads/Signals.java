// exit: 143
import java.util.concurrent.Semaphore;
import sun.misc.Signal;
import sun.misc.SignalHandler;

public class Signals {
    public static void main(String[] args) throws InterruptedException {
        Semaphore handled = new Semaphore(0);
        SignalHandler handler = signal -> {
            System.out.println(signal + " is " + signal.getNumber() + ", on " + Thread.currentThread().getName());
            handled.release();
        };
        Signal signal = new Signal("USR1");
        System.out.println("was default: " + (Signal.handle(signal, handler) == SignalHandler.SIG_DFL));
        for (int i = 0; i < 2; i++) {
            Signal.raise(signal);
            handled.acquire();
        }
        System.out.println("was ours: " + (Signal.handle(signal, SignalHandler.SIG_IGN) == handler));
        for (String name : new String[] {"QUIT", "SEGV", "KILL", "NOSUCH"}) {
            try {
                Signal.handle(new Signal(name), handler);
            } catch (IllegalArgumentException refused) {
                System.out.println(refused.getMessage());
            }
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        Signal.raise(new Signal("TERM"));
        Thread.sleep(Long.MAX_VALUE);
    }
}
