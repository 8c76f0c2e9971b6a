// needs: compiler
// mode: -XX:TieredStopAtLevel=1
// mode: -XX:StressGC=5000 -XX:+VerifyHeap

import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.function.IntUnaryOperator;

/** Lasting call sites and type tests see classes that are unloaded, and then others that get the same memory. */
public class DeadReceivers {
    public abstract static class Step {
        public abstract int apply(int x);
    }

    public static class Adding extends Step implements IntUnaryOperator {
        public int apply(int x) { return x + 3; }

        public int applyAsInt(int x) { return x + 5; }
    }

    public static class Halving extends Step implements Runnable {
        public int apply(int x) { return x / 2 + 7; }

        public void run() {}
    }

    public static class Lasting extends Step {
        public int apply(int x) { return x ^ 9; }
    }

    static class Copier extends ClassLoader {
        Step copy(String name) throws Exception {
            try (InputStream in = DeadReceivers.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return (Step) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static int use(Step step, int x) {
        return step instanceof IntUnaryOperator ? ((IntUnaryOperator) step).applyAsInt(step.apply(x)) : step.apply(x);
    }

    static WeakReference<Object> round(int number) throws Exception {
        Step passing = new Copier().copy(number % 2 == 0 ? "DeadReceivers$Adding" : "DeadReceivers$Halving");
        Step second = number < 4 ? passing : new Lasting();
        int x = number;
        for (int i = 0; i < 40_000; i++) x = use(second, use(passing, x));
        System.out.println(x);
        return new WeakReference<>(passing.getClass());
    }

    public static void main(String[] args) throws Exception {
        WeakReference<Object> first = round(0);
        for (int number = 1; number < 12; number++) {
            System.gc();
            round(number);
        }
        System.out.println("unloaded: " + (first.get() == null));
    }
}
