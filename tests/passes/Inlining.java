// vm: -XX:ReoptimizeThreshold=0 -XX:+PrintInlining -XX:CompileCommand=exclude,Inlining::main
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.*;
import java.util.function.*;
import java.util.stream.IntStream;

/** The last stage of compilation, which knows the calling context. `pollute` spoils the shared profiles first. */
public class Inlining {
    record Key(int number) {}

    record Dot() {}

    record Link(Link next) {
        static Link chain(int length) { return length == 0 ? null : new Link(chain(length - 1)); }
    }

    static final Link CHAIN = Link.chain(11);

    interface Service { int serve(); }
    static class OnlyService implements Service { public int serve() { return 1; } }
    static class FirstProxy extends OnlyService {}
    static class SecondProxy extends OnlyService {}

    static abstract class Animal { abstract int legs(); }
    static class Bird extends Animal { int legs() { return 2; } }
    static class Mammal extends Animal { int legs() { return 4; } }
    static class Cat extends Mammal {}
    static class Dog extends Mammal {}
    static class Cow extends Mammal {}

    // after inlining: 1 Inlining$Key::hashCode
    // after parsing: 0 Call(Dispatched
    static int keysHaveTheClassOfTheirCaller(Map<Key, Integer> map, Object key) {
        return map.get(key);
    }

    // after lowering: 0 Call(
    // after lowering: 0 New(
    static int streamsBecomeLoops(List<Key> keys, int least) {
        return keys.stream().filter(key -> key.number() > least).mapToInt(Key::number).sum();
    }

    // after parsing: 11 Pause
    // after parsing: 0 Pause in loops
    static void walksArePeeled() {
        for (Link link = CHAIN; link != null; link = link.next) {
            Thread.onSpinWait();
        }
    }

    // after parsing: 62 Pause
    static void nestedWalksShareABudget() {
        for (Link outer = CHAIN; outer != null; outer = outer.next) {
            for (Link middle = CHAIN; middle != null; middle = middle.next) {
                for (Link inner = CHAIN; inner != null; inner = inner.next) {
                    Thread.onSpinWait();
                }
            }
        }
    }

    // after parsing: 0 Call(
    static int sixTargetsAreInlined(IntUnaryOperator step, int value) {
        return step.applyAsInt(value);
    }

    // after inlining: 1 refused: Megamorphic
    // after parsing: 1 Call(Dispatched
    static int manyTargetsAreDispatched(Object object) {
        return object.hashCode();
    }

    // after inlining: 1 Inlining$Mammal::legs
    // after parsing: 0 Call(
    static int classesShareTheirTarget(Animal animal) {
        return animal.legs();
    }

    // after parsing: 1 Guard(Subtype
    // after parsing: 0 If(
    // after parsing: 0 Call(
    static int onlyImplementersAreKnown(Service service) {
        return service.serve();
    }

    // after parsing: 0 Call(
    static int handlesNeedNotBeConstant(MethodHandle handle, int value) throws Throwable {
        return (int) handle.invokeExact(value);
    }

    // after inlining: 1 refused: Recursive
    // after inlining: 5 Inlining::recursionIsInlinedDeeply
    static int recursionIsInlinedDeeply(int depth) {
        return depth == 0 ? 1 : 3 * recursionIsInlinedDeeply(depth - 1);
    }

    // after inlining: 1 refused: NoBytecode
    static long nativeMethodsAreCalled() {
        return Runtime.getRuntime().maxMemory();
    }

    // after parsing: 0 Poll
    static int loopsThatNeverRepeatAreNoLoops(int[] cell) {
        int seen;
        do {
            seen = cell[0];
        } while (seen != cell[1]);
        return seen;
    }

    // after parsing: 0 Jump
    // after parsing: 0 Phi
    static int secondSwitchesAreSkipped(char letter) {
        int kind = -1;
        switch (letter) {
            case 'a' -> kind = 0;
            case 'e' -> kind = 1;
            default -> {}
        }
        switch (kind) {
            case 0: return 10;
            case 1: return 20;
            default: return 30;
        }
    }

    static final Object[] MANY = {"a", 1, 2L, 3.0, 4f, 'c', (short) 5, (byte) 6, true, List.of(), Set.of(), Map.of(), new Key(1), new Dot()};

    static void pollute(List<Key> keys) {
        Map<Object, Object> map = new HashMap<>();
        for (Object key : MANY) {
            map.put(key, key);
            map.get(key);
        }
        keys.stream().map(Key::toString).filter(String::isEmpty).count();
        Arrays.stream(MANY).filter(Objects::nonNull).mapToInt(Object::hashCode).max();
        Set.of(1, 2, 3).stream().filter(number -> number > 1).mapToInt(number -> number).map(number -> -number).sum();
    }

    public static void main(String[] args) throws Throwable {
        List<Key> keys = new ArrayList<>(IntStream.range(0, 12).mapToObj(Key::new).toList());
        Map<Key, Integer> map = new HashMap<>(Map.of(new Key(1), 1, new Key(2), 2));
        IntUnaryOperator[] steps = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x >> 1, x -> -x, x -> x | 4};
        Animal[] animals = {new Cat(), new Bird(), new Dog(), new Cow()};
        Service[] services = {new OnlyService(), new FirstProxy(), new SecondProxy()};
        MethodHandle sum = MethodHandles.lookup().unreflect(Integer.class.getMethod("sum", int.class, int.class));
        MethodHandle plusFive = MethodHandles.insertArguments(sum, 1, 5);
        for (int i = 0; i < 100; i++) {
            pollute(keys);
        }
        for (int i = 0; i < 1000; i++) {
            walksArePeeled();
            nestedWalksShareABudget();
        }
        for (int i = 0; i < 20_000; i++) {
            keysHaveTheClassOfTheirCaller(map, new Key(1 + i % 2));
            streamsBecomeLoops(keys, i % 12);
            sixTargetsAreInlined(steps[i % steps.length], i);
            manyTargetsAreDispatched(MANY[i % MANY.length]);
            classesShareTheirTarget(animals[i % animals.length]);
            onlyImplementersAreKnown(services[i % services.length]);
            handlesNeedNotBeConstant(plusFive, i);
            recursionIsInlinedDeeply(20);
            nativeMethodsAreCalled();
            loopsThatNeverRepeatAreNoLoops(new int[2]);
            secondSwitchesAreSkipped((char) ('a' + i % 5));
        }
    }
}
