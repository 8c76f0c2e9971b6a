import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;

/**
 * Shows when the VM turns to a loader: for a superclass at definition, and for any other class at its first use. It
 * also shows that a loader can define a name only once.
 */
public class TracingLoader extends ClassLoader {
    public static class Traced {
        public static void first() {
            System.out.println("  first ran");
        }

        public static void second() {
            new java.util.ArrayList<String>();
        }
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        System.out.println("  asked for " + name);
        return super.loadClass(name, resolve);
    }

    public static void main(String[] args) throws Exception {
        String name = "TracingLoader$Traced";
        byte[] bytes = read(name + ".class");
        TracingLoader loader = new TracingLoader();
        System.out.println("defining");
        Class<?> traced = loader.defineClass(name, bytes, 0, bytes.length);
        for (String method : new String[] {"first", "second", "second"}) {
            System.out.println("calling " + method);
            traced.getMethod(method).invoke(null);
        }
        System.out.println("defining again");
        try {
            loader.defineClass(name, bytes, 0, bytes.length);
        } catch (LinkageError e) {
            System.out.println("  " + e.getClass().getName());
        }
    }

    private static byte[] read(String resource) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream file = TracingLoader.class.getResourceAsStream(resource)) {
            for (int next = file.read(); next >= 0; next = file.read()) {
                bytes.write(next);
            }
        }
        return bytes.toByteArray();
    }
}
