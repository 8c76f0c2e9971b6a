import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

/** Prints a thread dump from beneath inlined frames whose locks have been taken, removed and left out. */
public class Dumped {
    static final class Local {}

    static Runnable[] actions = {() -> {}, () -> {}, () -> {}, Dumped::dump};

    synchronized void outer(Runnable action) {
        synchronized (new Local()) {
            inner(action);
        }
    }

    synchronized void inner(Runnable action) {
        action.run();
    }

    static void dump() {
        try {
            System.out.println(ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), "threadPrint",
                new Object[] {new String[0]}, new String[] {String[].class.getName()}));
        } catch (javax.management.JMException failed) {
            throw new AssertionError(failed);
        }
    }

    public static void main(String[] args) {
        Dumped dumped = new Dumped();
        for (int round = 0; round < 3000; round++) {
            dumped.outer(actions[round % 3]);
        }
        dumped.outer(actions[3]);
    }
}
