// agent: native
// jdk: 17
// needs: compiler
// mode: -XX:StressDeopt=300 -XX:StressGC=200000
// mode: -XX:TieredStopAtLevel=1

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntUnaryOperator;

/**
 * Samples a varied load thousands of times a second with `AsyncGetCallTrace`, and checks every call in every trace.
 * HotSpot's own function often fails and may crash, so there the load runs without samples.
 */
public class CallTraces {
    static final boolean IS_SAMPLED = System.getProperty("java.vm.name").startsWith("rjava");
    static final int WANTED_SAMPLES = 30_000;

    /** Each method of this class, and the only ones that may lie next below it among those of this class. */
    static final Map<String, Set<String>> CALLERS = Map.ofEntries(
        Map.entry("work", Set.of("main", "lambda")),
        Map.entry("fibonacci", Set.of("work", "fibonacci")),
        Map.entry("mix", Set.of("work")),
        Map.entry("scramble", Set.of("mix", "lambda")),
        Map.entry("throwFrom", Set.of("work", "throwFrom")),
        Map.entry("useLeaves", Set.of("work")),
        Map.entry("throughNative", Set.of("work")),
        Map.entry("allocate", Set.of("throughNative")),
        Map.entry("byHandle", Set.of("work")),
        Map.entry("yieldBelow", Set.of("work", "yieldBelow")));

    static final IntUnaryOperator[] OPERATORS = {x -> scramble(x), x -> x + 1, x -> x * 3, x -> -x};
    static final RuntimeException FAILURE = new RuntimeException();
    static MethodHandle handle;
    static volatile Object sink;

    static native void sampleThisThread();
    static native int samples();
    static native int stopAndCountFailures();
    /** For each different call in the traces: the callee, the caller or nothing, and the opcode that the caller is at. */
    static native String[] calls();
    static native void throughNative();

    public static void main(String[] arguments) throws Exception {
        handle = MethodHandles.lookup().findStatic(CallTraces.class, "byHandle", MethodType.methodType(int.class, int.class));
        ExecutorService threads = Runtime.version().feature() < 21 ? Executors.newFixedThreadPool(2)
            : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        int round = 0;
        do {
            int number = round++;
            List<Future<Integer>> others = new ArrayList<>();
            for (int i = 0; i < 3; i++) others.add(threads.submit(() -> work(number)));
            work(number);
            if (number % 16 == 0) Thread.getAllStackTraces();
            if (number % 64 == 0) System.gc();
            for (Future<Integer> other : others) other.get();
        } while (IS_SAMPLED && (samples() < WANTED_SAMPLES || round < 300));
        threads.shutdown();

        int failures = stopAndCountFailures();
        if (failures > samples() / 50) System.out.println(failures + " of " + samples() + " samples failed");
        Set<String> unseen = new TreeSet<>(IS_SAMPLED ? CALLERS.keySet() : Set.of());
        for (String call : calls()) {
            String[] parts = call.split(" ");
            if (!isPossible(parts[0], parts[1], Integer.parseInt(parts[2]))) System.out.println("impossible: " + call);
            unseen.remove(own(parts[0]));
        }
        System.out.println("never seen: " + unseen);
    }

    static String own(String method) {
        return method.startsWith("LCallTraces;") ? method.substring(12).replaceAll("\\$.*", "") : "";
    }

    static boolean isPossible(String callee, String caller, int opcode) {
        if (opcode < 0) return false;
        if (caller.equals("-")) return callee.matches("LCallTraces;main|.*Thread;(run|exit)");
        if (!CALLERS.containsKey(own(callee))) return true;
        boolean isInvoke = opcode >= 182 && opcode <= 186 || own(caller).equals("throughNative");
        return isInvoke && (own(callee).equals("byHandle") ? caller.contains("/invoke/") : CALLERS.get(own(callee)).contains(own(caller)));
    }

    static int work(int round) throws Exception {
        if (IS_SAMPLED) sampleThisThread();
        int sum = fibonacci(14) + mix(round);
        for (int i = 0; i < 20; i++) {
            try {
                sum += throwFrom(i % 8, round > 100 && i == 7 ? null : "");
            } catch (RuntimeException e) {
                sum++;
            }
            sum += useLeaves(i);
            throughNative();
        }
        for (int i = 0; i < 200; i++) {
            try {
                sum += (int) handle.invokeExact(i);
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }
        return sum + yieldBelow(120);
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    /** The call meets new classes as the rounds go on. */
    static int mix(int round) {
        int value = round, kinds = Math.min(1 + round / 60, OPERATORS.length);
        for (int i = 0; i < 1000; i++) value = OPERATORS[i % kinds].applyAsInt(scramble(value));
        return value;
    }

    static int scramble(int value) {
        return value * 31 + 1000 / (value | 1);
    }

    static int throwFrom(int depth, String text) {
        if (depth > 0) return throwFrom(depth - 1, text) + 1;
        if (text.isEmpty()) throw FAILURE;
        return 0;
    }

    static int useLeaves(int seed) {
        int[] from = new int[300], to = from.clone();
        System.arraycopy(from, 1, to, 0, 280 + seed);
        return to[seed] + (int) (Math.sin(seed) % 0.3 + Math.pow(seed, 1.5));
    }

    static void allocate() {
        synchronized (FAILURE) {
            sink = new Object[40][4];
        }
    }

    static int byHandle(int value) {
        for (int i = 0; i < 20; i++) value = 7919 / (value | 1) + i;
        return value;
    }

    /** A virtual thread goes on with most of its frames still frozen. */
    static int yieldBelow(int depth) {
        int result = depth == 0 ? 0 : yieldBelow(depth - 1);
        if (depth % 40 == 0) Thread.yield();
        for (int i = 0; i < 10; i++) result = 7919 / (result | 1) + i;
        return result;
    }
}
