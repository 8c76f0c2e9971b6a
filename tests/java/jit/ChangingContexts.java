// needs: compiler
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=300 -XX:ReoptimizeThreshold=0
// mode: -XX:+VerifyIR -XX:ReoptimizeThreshold=1
import java.lang.invoke.*;
import java.lang.reflect.Method;
import java.util.*;
import java.util.function.*;

/** Code is compiled again for what each caller has done so far, and then the caller does something else. */
public class ChangingContexts {
    static final int ROUNDS = 30_000;

    interface Work { long run(int round) throws Throwable; }

    static void phase(String name, Work work) throws Throwable {
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            try {
                sum = 31 * sum + work.run(round);
            } catch (NullPointerException | ClassCastException | ArithmeticException e) {
                sum += e.getClass().getName().length();
            }
        }
        System.out.println(name + ": " + sum);
    }

    static int shared(Object object, int mode) {
        int hash = object.hashCode();
        switch (mode & 3) {
            case 0: return hash + 1;
            case 1: return hash * 3;
            default: return mode > 2 ? ((Comparable<?>) object).toString().length() : 100 / mode;
        }
    }

    static int caller(Object object, int mode) {
        return shared(object, mode);
    }

    static void contexts() throws Throwable {
        Object[] objects = {"text", 7, 8L, 'c', 1.5, List.of(1)};
        phase("polluted", round -> shared(objects[round % 6], round % 4));
        phase("one class", round -> caller("text", 0));
        phase("another way", round -> caller("text", 1));
        phase("another class", round -> caller(round, 3));
        phase("null", round -> caller(round % 1000 == 999 ? null : round, 2));
        phase("everything", round -> caller(objects[round % 6], round % 5));
    }

    interface Service { int serve(); }
    static class Plain implements Service { public int serve() { return 1; } }
    static class Same extends Plain {}
    static class AlsoSame extends Plain {}
    static class Overriding extends Same { public int serve() { return 2; } }
    static class Unrelated implements Service { public int serve() { return 3; } }

    static int serve(Service service) {
        return service.serve();
    }

    static Service load(String name) throws Exception {
        return (Service) Class.forName("ChangingContexts$" + name).getDeclaredConstructor().newInstance();
    }

    static void hierarchy() throws Throwable {
        List<Service> services = new ArrayList<>(List.of(load("Plain"), load("Same")));
        for (String name : List.of("AlsoSame", "Unrelated", "Overriding")) {
            services.add(load(name));
            phase(name, round -> serve(services.get(round % services.size())));
        }
    }

    public int factor = 3;
    public int times(int value) { return value * factor; }
    public static int negated(int value) { return -value; }

    static int through(MethodHandle handle, int value) throws Throwable {
        return (int) handle.invokeExact(value);
    }

    static int reflectively(Method method, Object receiver, int value) throws Exception {
        return (Integer) method.invoke(receiver, value);
    }

    static void handles() throws Throwable {
        Method times = ChangingContexts.class.getMethod("times", int.class), negated = ChangingContexts.class.getMethod("negated", int.class);
        MethodHandle unbound = MethodHandles.lookup().unreflect(times), negation = MethodHandles.lookup().unreflect(negated);
        ChangingContexts first = new ChangingContexts(), second = new ChangingContexts();
        second.factor = 5;
        MethodHandle[] handles = {unbound.bindTo(first), unbound.bindTo(second), negation, unbound.bindTo(null), null};
        for (int count = 1; count <= handles.length; count++) {
            int used = count;
            phase(used + " handles", round -> through(handles[round % used], round));
        }
        phase("fresh handles", round -> through(unbound.bindTo(round % 2 == 0 ? first : second), round));
        phase("a method", round -> reflectively(times, first, round));
        phase("two methods", round -> reflectively(round % 2 == 0 ? times : negated, second, round));
    }

    static final class Link {
        int value;
        Link next;

        Link(int value, Link next) {
            this.value = value;
            this.next = next;
        }
    }

    static int walk(Link first, int limit) {
        int sum = 0;
        for (Link link = first; link != null; link = link.next) {
            if (link.value > limit) {
                return -sum;
            }
            sum = 7 * sum + link.value;
        }
        return sum;
    }

    static int walkNewLinks(int value, Link tail, int limit) {
        return walk(new Link(1, new Link(value, new Link(3, tail))), limit);
    }

    static int retry(int[] attempts) {
        int failures = 0;
        while (--attempts[0] > 0) {
            failures++;
        }
        return failures;
    }

    static void loops() throws Throwable {
        Link tail = new Link(4, new Link(5, null));
        phase("new links", round -> walkNewLinks(round, null, ROUNDS));
        phase("old links too", round -> walkNewLinks(round, tail, ROUNDS));
        phase("early exits", round -> walkNewLinks(round % 9, round % 2 == 0 ? tail : null, round % 7));
        phase("one attempt", round -> retry(new int[] {1}));
        phase("several attempts", round -> retry(new int[] {round % 4}));
        // This loop runs on while its code is replaced.
        IntUnaryOperator[] steps = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x >> 1};
        int value = 0;
        for (int round = 0; round < 5_000_000; round++) {
            value = steps[round < 3_000_000 ? round % 3 : round % 4].applyAsInt(value + round);
        }
        System.out.println("long loop: " + value);
    }

    public static class Passing implements IntSupplier {
        public int getAsInt() { return 4; }
    }

    static int supply(IntSupplier supplier) {
        return supplier.getAsInt();
    }

    /** The counts name classes that are then unloaded. */
    static void unloading() throws Throwable {
        byte[] file = ChangingContexts.class.getResourceAsStream("ChangingContexts$Passing.class").readAllBytes();
        for (int generation = 0; generation < 4; generation++) {
            Class<?> passing = MethodHandles.lookup().defineHiddenClass(file, true).lookupClass();
            IntSupplier[] suppliers = {() -> 1, () -> 2, (IntSupplier) passing.getConstructor().newInstance()};
            phase("generation " + generation, round -> supply(suppliers[round % 3]));
            passing = null;
            suppliers[2] = null;
            System.gc();
        }
    }

    public static void main(String[] args) throws Throwable {
        contexts();
        hierarchy();
        handles();
        loops();
        unloading();
    }
}
