// Each kind of direct method handle, with the library checking what the VM resolves.
// vm: -esa
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;

public class DirectHandles {
    static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();

    interface Greeter {
        default String greet() { return "default"; }
        static String make() { return "static"; }
        private String secret() { return "secret"; }
        String need();
    }

    abstract static class Base implements Greeter {
        static long count = 7;
        final double weight = Math.sqrt(4);
        byte small;
        String name() { return "base"; }
        final String fixed() { return "fixed"; }
    }

    static class Derived extends Base {
        String name() { return "derived"; }
        public String need() { return "needed"; }
        public String toString() { return "a Derived"; }
        static MethodHandles.Lookup lookup() { return MethodHandles.lookup(); }
    }

    static class Lazy {
        static { System.out.println("Lazy is initialized"); }
        static String touch() { return "touched"; }
    }

    interface Finder { MethodHandle find() throws ReflectiveOperationException; }

    public static void main(String[] args) throws Throwable {
        MethodType text = methodType(String.class);
        Derived it = new Derived();
        for (String name : new String[] {"name", "fixed", "greet", "need", "toString", "make", "secret", "absent"}) {
            for (Class<?> holder : new Class<?>[] {Base.class, Greeter.class}) {
                System.out.println(holder.getName() + "." + name);
                show(() -> LOOKUP.findVirtual(holder, name, text), it);
                show(() -> LOOKUP.findStatic(holder, name, text));
                show(() -> LOOKUP.unreflect(holder.getDeclaredMethod(name)), it);
            }
        }
        for (String name : new String[] {"name", "fixed", "greet", "absent"}) {
            show(() -> Derived.lookup().findSpecial(Base.class, name, text, Derived.class), it);
        }
        show(() -> LOOKUP.findConstructor(Derived.class, methodType(void.class)));
        show(() -> LOOKUP.findConstructor(Derived.class, methodType(void.class, int.class)));
        show(() -> LOOKUP.findStaticGetter(Derived.class, "count", long.class));
        show(() -> LOOKUP.findSetter(Derived.class, "small", byte.class), it, (byte) -3);
        show(() -> LOOKUP.unreflectGetter(Base.class.getDeclaredField("small")), it);
        show(() -> LOOKUP.findSetter(Base.class, "weight", double.class), it, 1.0);
        show(() -> LOOKUP.findGetter(Base.class, "count", long.class), it);
        show(() -> LOOKUP.findGetter(Base.class, "small", int.class), it);
        show(() -> LOOKUP.findGetter(String.class, "hash", int.class), "");
        show(() -> LOOKUP.findStatic(Lazy.class, "touch", text));
        System.out.println(((int[]) MethodHandles.publicLookup().findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[3])).length);

        for (CallSite site : new CallSite[] {new MutableCallSite(text), new VolatileCallSite(text)}) {
            MethodHandle invoker = site.dynamicInvoker();
            for (String value : new String[] {"first", "second"}) {
                site.setTarget(MethodHandles.constant(String.class, value));
                System.out.println((String) invoker.invokeExact());
            }
        }
        try {
            MethodHandle.class.getMethod("invokeExact", Object[].class).invoke(MethodHandles.zero(int.class), (Object) null);
        } catch (InvocationTargetException e) {
            System.out.println(e.getCause());
        }
    }

    static void show(Finder finder, Object... arguments) {
        try {
            MethodHandle handle = finder.find();
            System.out.println("  " + Derived.lookup().revealDirect(handle));
            System.out.println("  = " + handle.invokeWithArguments(arguments));
        } catch (Throwable e) {
            System.out.println("  " + e.getClass() + " / " + (e.getCause() == null ? null : e.getCause().getClass()));
        }
    }
}
