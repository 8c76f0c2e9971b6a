// mode: -XX:BaselineThreshold=1

import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.function.IntSupplier;

/** A call site forgets the classes that it has seen when they are unloaded, and others take their addresses. */
public class Unloading {
    public static class Even implements IntSupplier {
        public int getAsInt() { return 2; }
    }

    public static class Odd implements Comparable<Object>, IntSupplier {
        public int compareTo(Object other) { return 0; }
        public int getAsInt() { return 1; }
    }

    static class OneClassLoader extends ClassLoader {
        Object instantiate(String name) throws Exception {
            try (InputStream in = getSystemResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static int use(Object value) {
        return ((IntSupplier) value).getAsInt() + (value instanceof Comparable ? 10 : 0);
    }

    static WeakReference<Object> runOnce(String name) throws Exception {
        OneClassLoader loader = new OneClassLoader();
        Object value = loader.instantiate(name);
        int sum = 0;
        for (int i = 0; i < 100; i++) sum += use(value);
        System.out.println(sum);
        return new WeakReference<>(loader);
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 8; round++) {
            WeakReference<Object> loader = runOnce(round % 2 == 0 ? "Unloading$Even" : "Unloading$Odd");
            System.gc();
            System.out.println("unloaded: " + loader.refersTo(null));
        }
    }
}
