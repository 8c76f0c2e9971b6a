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

    static void countInBlock() {
        synchronized (MONITOR) {
            count++;
        }
    }

    static void useMonitors() throws Exception {
        System.out.println("enter: " + call("monitorEnter", MONITOR) + " " + Thread.holdsLock(MONITOR));
        System.out.println("again: " + call("monitorEnter", MONITOR));
        MONITOR.wait(1);
        for (int exits = 0; exits < 3; exits++) {
            System.out.println("other: " + OTHER.submit(() -> call("monitorExit", MONITOR)).get());
            System.out.println("exit: " + call("monitorExit", MONITOR) + " " + Thread.holdsLock(MONITOR));
        }
        for (String name : new String[] {"monitorEnter", "monitorExit"}) {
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
        } catch (NoSuchMethodException thrown) {
            System.out.println(thrown);
        } finally {
            OTHER.shutdown();
        }
    }
}
