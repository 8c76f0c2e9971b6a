// mode: -XX:BaselineThreshold=1
// mode: -XX:TieredStopAtLevel=1

import java.io.Serializable;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Calls and type tests whose sites see one class, two, and then many. */
public class Dispatch {
    interface Named {
        default String name() { return "named"; }
    }

    interface Titled extends Named {
        private String secret() { return "secret"; }
        default String title() { return Named.super.name() + secret() + name(); }
    }

    static class D0 implements Named { int depth() { return 0; } }
    static class D1 extends D0 implements Titled { int depth() { return 1; } }
    static class D2 extends D1 { public String name() { return "two"; } }
    static class D3 extends D2 { int depth() { return super.depth() + 2; } }
    static class D4 extends D3 implements Serializable { public String title() { return "four"; } }
    static class D5 extends D4 {}
    static class D6 extends D5 { public String name() { return "six"; } }
    static class D7 extends D6 {}
    static class D8 extends D7 { int depth() { return 8; } }
    static final class D9 extends D8 {}

    static final Object[] VALUES = {
        new D0(), new D1(), new D2(), new D3(), new D4(), new D6(), new D7(), new D8(), new D9(), null, "text",
        new int[0], new int[0][], new Object[0], new D8[0], new Titled[0], new D9[0][], new long[0]
    };
    static MethodHandle depth, name;

    static String describe(Object value) throws Throwable {
        StringBuilder text = new StringBuilder();
        if (value instanceof D0 d) text.append(d.depth()).append((int) depth.invokeExact(d));
        if (value instanceof Named n) text.append(n.name()).append((String) name.invokeExact(n));
        if (value instanceof Titled t) text.append(t.title()).append(t.name()).append(t.equals(VALUES[1]));
        boolean[] tests = {
            value instanceof D7, value instanceof D8, value instanceof D9, value instanceof Serializable,
            value instanceof Cloneable, value instanceof Object[], value instanceof int[], value instanceof Named[],
            value instanceof D0[][], value instanceof Serializable[], D8.class.isInstance(value),
            value != null && Named[].class.isAssignableFrom(value.getClass())
        };
        for (boolean test : tests) text.append(test ? 'y' : 'n');
        for (Object[] array : new Object[][] {new Object[1], new Named[1], new D8[1], new Object[1][]}) {
            try {
                array[0] = value;
                text.append('+');
            } catch (ArrayStoreException e) {
                text.append('-');
            }
        }
        try {
            return text.append((Titled) value == null).toString();
        } catch (ClassCastException e) {
            return text.append(value.getClass().getSuperclass()).toString();
        }
    }

    public static void main(String[] args) throws Throwable {
        depth = MethodHandles.lookup().findVirtual(D0.class, "depth", MethodType.methodType(int.class));
        name = MethodHandles.lookup().findVirtual(Named.class, "name", MethodType.methodType(String.class));
        for (int kinds = 1; kinds <= VALUES.length; kinds++) {
            int digest = 0;
            for (int round = 0; round < 60; round++) digest = 31 * digest + describe(VALUES[round % kinds]).hashCode();
            System.out.println(describe(VALUES[kinds - 1]) + " " + digest);
        }
    }
}
