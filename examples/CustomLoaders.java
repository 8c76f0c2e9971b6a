import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.IntSupplier;

/** Two loaders define the same bytes, and get two classes: each has its own statics, and neither casts to the other. */
public class CustomLoaders {
    public static class Counter implements IntSupplier {
        private static int count;

        @Override
        public int getAsInt() {
            return ++count;
        }
    }

    /** Defines Counter itself, and leaves every other class to its parent. */
    private static class Isolating extends ClassLoader {
        private final String label;

        Isolating(String label) {
            super(ClassLoader.getSystemClassLoader().getParent());
            this.label = label;
        }

        @Override
        public String toString() {
            return label;
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try (InputStream file = CustomLoaders.class.getResourceAsStream(name + ".class")) {
                if (file == null) {
                    throw new ClassNotFoundException(name);
                }
                ByteArrayOutputStream bytes = new ByteArrayOutputStream();
                for (int next = file.read(); next >= 0; next = file.read()) {
                    bytes.write(next);
                }
                return defineClass(name, bytes.toByteArray(), 0, bytes.size());
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        IntSupplier left = counterFrom(new Isolating("left"));
        IntSupplier right = counterFrom(new Isolating("right"));
        for (IntSupplier counter : new IntSupplier[] {left, left, right}) {
            System.out.println(counter.getClass().getClassLoader() + " counts " + counter.getAsInt());
        }
        System.out.println("same name: " + left.getClass().getName().equals(right.getClass().getName()));
        System.out.println("same class: " + left.getClass().isInstance(right));
        System.out.println("String's loader: " + String.class.getClassLoader() + " (the bootstrap loader)");
    }

    private static IntSupplier counterFrom(ClassLoader loader) throws ReflectiveOperationException {
        return (IntSupplier) loader.loadClass(Counter.class.getName()).getConstructor().newInstance();
    }
}
