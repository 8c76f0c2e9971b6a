// mode: -XX:StressGC=50
import java.lang.reflect.*;
import java.util.*;

/** Calls into C and back, with every type and in every form. */
public class Calls {
    static native String mixed(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o);
    native double many(int a, double b, long c, float d, int e, double f, long g, float h, int i, double j, long k,
            float l, int m, double n, long o, float p, int q, double r, String s, float t, byte u, int[] v);
    static native boolean wideBoolean();
    static native byte lowByte();
    static native char highChar();
    static native float half(float value);
    static native int overloaded(int value);
    static native int overloaded(String[] values);
    static native int odd_näme$();
    static synchronized native boolean locked();
    static native void missing(int[] values, String text);
    static native String results(Base receiver);
    static native void forms(Base receiver);
    static native Object create(Class<?> type, boolean construct);
    static native String fields(Fields holder);
    static native Object[] reflected(Method method, Field field);
    static native void lookUp(int kind, String name, String descriptor);
    static native String classes();

    interface Greeter {
        default String greet() { return "default"; }
        String name();
    }

    static class Base implements Greeter {
        String made = "plain";
        Base() {}
        Base(long j, float f) { made = j + " " + f; }
        public String name() { return "base"; }
        boolean z() { return true; }
        byte b() { return -2; }
        char c() { return 0xfffd; }
        short s() { return -4; }
        int i() { return -5; }
        long j() { return 1L << 40; }
        float f() { return 7.5f; }
        double d() { return -8.25; }
        void take(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o) {
            System.out.println("base " + List.of(z, b, c, s, i, j, f, d, o));
        }
        static void floats(float a, double b, float c, double d, float e, double f, float g, double h, float i, int j,
                double k) {
            System.out.println(List.of(a, b, c, d, e, f, g, h, i, j, k));
        }
        public String toString() { return made; }
    }

    static class Derived extends Base {
        public String name() { return "derived"; }
        void take(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o) {
            System.out.println("derived " + List.of(z, b, c, s, i, j, f, d, o));
        }
    }

    static class Fields {
        boolean z; byte b = -1; char c = 'c'; short s = -3; volatile int i = 4; long j = 1L << 50;
        float f = 1.5f; double d = 2.5; Object o = "old";
        static long wide = 9; static float real = 0.25f; static String text = "static";
    }

    static void attempt(Runnable action) {
        try {
            action.run();
            System.out.println("no error");
        } catch (Throwable error) {
            System.out.println(error);
        }
    }

    public static void main(String[] args) throws Exception {
        attempt(() -> half(1));
        System.loadLibrary("Calls");
        System.out.println(mixed(true, (byte) -1, '\uffff', (short) -2, -3, Long.MIN_VALUE, 1.5f, -2.25, "text"));
        System.out.println(mixed(false, (byte) 1, 'a', (short) 2, 3, 4, 0, 0, null));
        System.out.println(new Calls().many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, "nineteen", 20,
                (byte) -21, new int[22]));
        System.out.println(List.of(wideBoolean() == true, lowByte(), (int) highChar(), half(5), locked()));
        System.out.println(List.of(overloaded(1), overloaded(new String[7]), odd_näme$()));
        attempt(() -> missing(null, null));
        System.out.println(results(new Derived()));
        forms(new Derived());
        System.out.println(create(Base.class, true) + ", " + create(Base.class, false));
        attempt(() -> create(Greeter.class, false));
        attempt(() -> create(Number.class, false));
        Fields it = new Fields();
        System.out.println(fields(it));
        System.out.println(List.of(it.z, it.b, it.c, it.s, it.i, it.j, it.f, it.d, it.o, it.wide, it.real, it.text));
        System.out.println(Arrays.toString(reflected(Base.class.getMethod("name"), Fields.class.getDeclaredField("text"))));
        attempt(() -> lookUp(0, "noSuchMethodAnywhere", "()V"));
        attempt(() -> lookUp(1, "name", "()Ljava/lang/String;"));
        attempt(() -> lookUp(2, "noSuchFieldAnywhere", "I"));
        attempt(() -> lookUp(3, "made", "Ljava/lang/String;"));
        System.out.println(classes());
    }
}
