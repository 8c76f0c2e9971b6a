// jdk: 8
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=100
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.*;

/** Only JDK 8's `Unsafe` enters and leaves monitors. With later ones, this shows that the methods are gone. */
public class UnsafeMonitors {
    static final Object MONITOR = new Object();
    static final ExecutorService OTHER = Executors.newSingleThreadExecutor();
    static Object unsafe;
    static int count;

    /** Gives the result, or the class of the exception. */
    static Object call(String name, Object monitor) throws Exception {
        try {
            return unsafe.getClass().getMethod(name, Object.class).invoke(unsafe, monitor);
        } catch (InvocationTargetException thrown) {
            return thrown.getCause().getClass();
        }
    }

    static Object tryInOtherThread() throws Exception {
        return OTHER.submit(() -> {
            Object hasEntered = call("tryMonitorEnter", MONITOR);
            return hasEntered + " " + Thread.holdsLock(MONITOR) + " " + call("monitorExit", MONITOR);
        }).get();
    }

    static void countInBlock() {
        synchronized (MONITOR) {
            count++;
        }
    }

    static void useMonitors() throws Exception {
        // The VM may now keep the monitor locked for this thread, which must not show.
        for (int round = 0; round < 20_000; round++) countInBlock();
        System.out.println("much used: " + tryInOtherThread());

        System.out.println("enter: " + call("monitorEnter", MONITOR) + " " + Thread.holdsLock(MONITOR));
        System.out.println("again: " + call("tryMonitorEnter", MONITOR));
        MONITOR.wait(1);
        for (int exits = 0; exits < 3; exits++) {
            System.out.println("other: " + tryInOtherThread());
            System.out.println("exit: " + call("monitorExit", MONITOR) + " " + Thread.holdsLock(MONITOR));
        }
        for (String name : new String[] {"monitorEnter", "tryMonitorEnter", "monitorExit"}) {
            System.out.println("null: " + call(name, null));
        }

        Future<?> blocks = OTHER.submit(() -> {
            for (int round = 0; round < 5000; round++) countInBlock();
        });
        for (int round = 0; round < 5000; round++) {
            call("monitorEnter", MONITOR);
            count++;
            call("monitorExit", MONITOR);
        }
        blocks.get();
        System.out.println("count: " + count);
    }

    public static void main(String[] args) throws Exception {
        Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = field.get(null);
        try {
            useMonitors();
        } catch (ExecutionException thrown) {
            System.out.println(thrown.getCause());
        } finally {
            OTHER.shutdown();
        }
    }
}
