// Who is shown a class file in which order, and when a class counts as loaded and as prepared.
// jdk: 8
// agent: native
import java.io.DataInputStream;

public class ClassEvents {
    static native void retransform(Class<?> type);

    static native void listKnownTo(ClassLoader loader);

    interface SeenFace {}

    static class SeenBase {}

    static class SeenChild extends SeenBase implements SeenFace {
        static final int CONSTANT = 42;

        static {
            System.out.println("initialized");
        }

        static String text() {
            return "version 0";
        }
    }

    static class Child extends ClassLoader {
        Class<?> defineWithoutName(String name) throws Exception {
            try (DataInputStream in = new DataInputStream(getSystemResourceAsStream(name + ".class"))) {
                byte[] bytes = new byte[in.available()];
                in.readFully(bytes);
                return defineClass(null, bytes, 0, bytes.length);
            }
        }
    }

    public static class SeenApart {}

    public static void main(String[] args) throws Exception {
        System.out.println(SeenChild[][].class.getName());
        System.out.println(SeenChild.text());
        retransform(SeenChild.class);
        System.out.println(SeenChild.text());
        Child child = new Child();
        Class.forName("ClassEvents$SeenChild", false, child);
        Class.forName("ClassEvents$SeenChild", false, child);
        child.defineWithoutName("ClassEvents$SeenApart");
        listKnownTo(child);
    }
}
