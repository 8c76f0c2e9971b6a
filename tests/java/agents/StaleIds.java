// The ID of an unloaded method stays invalid, even when the same class is defined again in its memory.
// agent: native
import java.io.InputStream;
import java.lang.ref.WeakReference;

public class StaleIds {
    static native long idOfRun(Class<?> type);

    static native int errorFor(long id);

    public static class Passing {
        public static void run() {}
    }

    static class Once extends ClassLoader {
        Class<?> define() throws Exception {
            try (InputStream in = getSystemResourceAsStream("StaleIds$Passing.class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(null, bytes, 0, bytes.length);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        long earlier = 0;
        for (int round = 0; round < 4; round++) {
            Class<?> type = new Once().define();
            long id = idOfRun(type);
            System.out.println("loaded " + errorFor(id) + ", the one before " + errorFor(earlier));
            WeakReference<Class<?>> weak = new WeakReference<>(type);
            type = null;
            while (weak.get() != null) {
                System.gc();
            }
            System.gc();
            System.out.println("unloaded " + errorFor(id));
            earlier = id;
        }
    }
}
