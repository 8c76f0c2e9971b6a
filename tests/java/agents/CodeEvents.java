// agent: native
// needs: optimizer
import java.io.InputStream;
import java.util.function.BooleanSupplier;
import java.util.function.IntUnaryOperator;

/** An agent hears of compiled methods with what they inline, of their unloading, and of stubs. */
public class CodeEvents {
    public static class Hot implements IntUnaryOperator {
        public int applyAsInt(int x) {
            return outer(x);
        }

        static int outer(int x) {
            return inner(x) + 1;
        }

        static int inner(int x) {
            return String.valueOf(new int[x & 3]).isEmpty() ? 0 : x;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define() throws Exception {
            try (InputStream in = CodeEvents.class.getResourceAsStream("CodeEvents$Hot.class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(null, bytes, 0, bytes.length);
            }
        }
    }

    static native boolean hasSeenInlining();

    static native boolean hasSeenUnloading();

    static native void generate();

    static void await(String what, BooleanSupplier condition, Runnable step) throws Exception {
        for (int i = 0; i < 3000 && !condition.getAsBoolean(); i++) {
            step.run();
            Thread.sleep(5);
        }
        System.out.println(what + ": " + condition.getAsBoolean());
    }

    static void heat() throws Exception {
        IntUnaryOperator hot = (IntUnaryOperator) new Loader().define().getConstructor().newInstance();
        await("inlining", CodeEvents::hasSeenInlining, () -> {
            for (int i = 0; i < 5000; i++) {
                hot.applyAsInt(i);
            }
        });
        generate();
        hot.applyAsInt(0);
    }

    public static void main(String[] args) throws Exception {
        heat();
        await("unloading", CodeEvents::hasSeenUnloading, System::gc);
    }
}
