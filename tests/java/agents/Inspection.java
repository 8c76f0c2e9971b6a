// What the class, field and method functions say of each kind of class.
// jdk: 8
// agent: native
import java.util.List;

public class Inspection {
    static native void describe(Class<?> type);

    static native void misuse(Class<?> type, Class<?> other);

    static native String signature(Class<?> type);

    abstract static class Shape<T extends Number> implements Comparable<T>, Runnable {
        static final long SIDES = 1L << 40;
        private transient List<T> corners;

        abstract void draw(long a, int b);

        native void paint(double a);

        @Override
        public int compareTo(T other) {
            List<T> copy = corners;
            for (int index = 0; index < 3; index++) {
                copy.add(other);
            }
            return 0;
        }

        static void nothing() {}
    }

    protected interface Marker {}

    class Inner {
        volatile int count;
    }

    static class Unlinked {}

    static class Broken {
        static int value = Integer.parseInt("x");
    }

    public static void main(String[] args) throws Exception {
        Class.forName(Shape.class.getName());
        Class.forName(Inner.class.getName());
        Class.forName(Marker.class.getName());
        try {
            Broken.value++;
        } catch (ExceptionInInitializerError expected) {
            describe(Broken.class);
        }
        for (Class<?> type : new Class<?>[] {
            Shape.class, Marker.class, Inner.class, Unlinked.class, int.class, void.class, int[][].class, Marker[].class
        }) {
            describe(type);
        }
        misuse(Inner.class, Marker.class);
        Runnable lambda = () -> {};
        System.out.println(signature(lambda.getClass()).replaceAll("0x[0-9a-f]+|[0-9]+", "N"));
    }
}
