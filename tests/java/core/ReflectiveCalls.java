// Method.invoke, Constructor.newInstance and Array: conversions, dispatch and refusals.
// mode: -XX:StressGC=50
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

public class ReflectiveCalls {
    static final List<Class<?>> PRIMITIVES =
        List.of(boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class);
    static final Object[] VALUES = {true, (byte) -2, 'x', (short) -300, -70000, 1L << 40, 1.5f, 2.25, "text", null};

    static boolean same(boolean value) { return value; }
    static byte same(byte value) { return value; }
    static char same(char value) { return value; }
    static short same(short value) { return value; }
    static int same(int value) { return value; }
    static long same(long value) { return value; }
    static float same(float value) { return value; }
    static double same(double value) { return value; }

    interface Named {
        default String name() { return "default"; }
        private String secret() { return "secret"; }
    }

    abstract static class Base implements Named {
        Base() {}
        abstract String kind();
        private String own() { return "base"; }
    }

    static class Derived extends Base {
        Derived() {}
        Derived(long code) { throw new IllegalStateException("code " + code); }
        String kind() { return "derived"; }
        String own() { return "not an override"; }
    }

    public static void main(String[] args) throws Exception {
        for (Class<?> type : PRIMITIVES) {
            Object array = Array.newInstance(type, 1);
            for (Object value : VALUES) {
                show("same " + type + " " + value, () -> ReflectiveCalls.class.getDeclaredMethod("same", type).invoke(null, value));
                show("set " + type + " " + value, () -> { Array.set(array, 0, value); return Array.get(array, 0); });
            }
            show("getInt " + type, () -> Array.getInt(array, 0));
            show("getDouble " + type, () -> Array.getDouble(array, 0));
            show("setByte " + type, () -> { Array.setByte(array, 0, (byte) -7); return Array.get(array, 0); });
            show("setFloat " + type, () -> { Array.setFloat(array, 0, 0.5f); return Array.get(array, 0); });
        }
        Method kind = Base.class.getDeclaredMethod("kind");
        show("virtual", () -> kind.invoke(new Derived()));
        show("private", () -> Base.class.getDeclaredMethod("own").invoke(new Derived()));
        show("default", () -> Named.class.getDeclaredMethod("name").invoke(new Derived()));
        show("private in interface", () -> Named.class.getDeclaredMethod("secret").invoke(new Derived()));
        show("stranger", () -> kind.invoke("stranger"));
        show("too many", () -> kind.invoke(new Derived(), 1));
        show("abstract", () -> Base.class.getDeclaredConstructor().newInstance());
        show("failing", () -> Derived.class.getDeclaredConstructor(long.class).newInstance(3));
        show("often", () -> { String last = null; for (int i = 0; i < 40; i++) last = (String) kind.invoke(new Derived()); return last; });

        show("length", () -> Array.getLength("no array"));
        show("index", () -> Array.get(new int[1], 1));
        show("element", () -> { Array.set(new String[1], 0, 1); return null; });
        show("objects", () -> Array.getInt(new Integer[] {1}, 0));
        show("negative", () -> Array.newInstance(int.class, -1));
        show("void", () -> Array.newInstance(void.class, 1));
        show("grid", () -> Arrays.deepToString((Object[]) Array.newInstance(int[].class, 2, 1)));
        show("no dimensions", () -> Array.newInstance(int.class, new int[0]));
        show("too deep", () -> Array.newInstance(int[].class, new int[255]));
    }

    static void show(String label, Callable<Object> action) {
        try {
            System.out.println(label + ": " + action.call());
        } catch (Exception e) {
            System.out.println(label + ": " + e + " / " + e.getCause());
        }
    }
}
