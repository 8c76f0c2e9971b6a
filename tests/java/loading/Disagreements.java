// Two loaders that mean different classes by one name, and the errors that say so.
import java.io.*;
import java.lang.reflect.InvocationTargetException;
import java.util.Set;
import java.util.concurrent.Callable;

public class Disagreements {
    public static class Item {}

    public interface Source { Item item(); }

    public static class Base {
        public static Item shared;
        public Item item() { return new Item(); }
    }

    public static class Overrider extends Base { public Item item() { return null; } }

    public static class Implementer implements Source { public Item item() { return null; } }

    public static class Caller { public Caller() { new Base().item(); } }

    public static class Reader { public Reader() { Item seen = Base.shared; } }

    static class Own extends ClassLoader {
        final Set<String> names;

        Own(Class<?> user) {
            super("own", Disagreements.class.getClassLoader());
            names = Set.of(user.getName(), Item.class.getName());
        }

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!names.contains(name)) return super.loadClass(name, resolve);
            try (InputStream file = getResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (Class<?> user : new Class<?>[] {Overrider.class, Implementer.class, Caller.class, Reader.class}) {
            Own loader = new Own(user);
            loader.loadClass(Item.class.getName());
            attempt(() -> loader.loadClass(user.getName()).getConstructor().newInstance());
            attempt(() -> loader.loadClass(Item.class.getName()));
        }
    }

    static void attempt(Callable<?> action) throws Exception {
        try {
            action.call();
            System.out.println("no error");
        } catch (InvocationTargetException | LinkageError e) {
            System.out.println((e instanceof LinkageError ? e : e.getCause()).toString().replaceAll("@\\p{XDigit}+", "@"));
        }
    }
}
