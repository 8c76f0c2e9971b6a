// Until a method is hot, its variables keep their objects even if it never reads them again.
import java.lang.ref.WeakReference;

public class HeldByVariables {
    /** Under -Xcomp every method is hot from the start, so a variable may hold its object or not. */
    static final boolean ALL_HOT = System.getProperty("java.vm.info").startsWith("compiled mode");

    static boolean survives(Object argument, WeakReference<?> watch) {
        System.gc();
        return watch.get() != null;
    }

    public static void main(String[] args) {
        Object held = new Object();
        WeakReference<Object> watch = new WeakReference<>(held);
        for (int round = 0; round < 100; round++) Thread.onSpinWait();
        System.gc();
        System.out.println(watch.get() != null || ALL_HOT);
        held = null;
        System.out.println(survives(watch.get(), watch) || ALL_HOT);
        System.out.println(survives(null, watch));
    }
}
