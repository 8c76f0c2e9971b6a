// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:StressDeopt=13 -XX:UseAVX=0
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:StressGC=500 -XX:+VerifyHeap
// mode: -Xcomp

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.Arrays;

/** What optimized code has assumed ceases to hold, mostly while it has frames. */
public class Deoptimizing {
    static final int HOT = 3000;

    static class Shape {
        int sides() {
            return 3;
        }
    }

    static class Square extends Shape {
        @Override
        int sides() {
            return 4;
        }
    }

    static final class Link {
        Link next;
        long weight;
        double share;
    }

    static Shape shape = new Shape();
    static Object escaped;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle TARGET = SITE.dynamicInvoker();

    static int sides() {
        return shape.sides();
    }

    static long subclassAppears() throws Exception {
        long sum = 0;
        for (int round = 0; round < 2 * HOT; round++) {
            if (round % HOT == HOT - 9) {
                shape = (Shape) Class.forName("Deoptimizing$Square").getDeclaredConstructor().newInstance();
            }
            sum += sides();
        }
        return sum;
    }

    static int callSite(int round) throws Throwable {
        int before = (int) TARGET.invokeExact();
        if (round % 1000 == 999) {
            SITE.setTarget(MethodHandles.constant(int.class, round));
        }
        return before + 2 * (int) TARGET.invokeExact();
    }

    static String removedObjects(int round) {
        Link first = new Link(), second = new Link();
        int[] pair = {round, -round};
        Integer small = round & 63;
        first.next = second;
        second.weight = round * 1_000_000_007L;
        synchronized (second) {
            synchronized (second) {
                first.share = round / 8.0;
                if (round == HOT) {
                    escaped = first;
                    return Thread.holdsLock(first.next) + " " + first.next.weight + " " + first.share + " "
                        + Arrays.toString(pair) + " " + (small == Integer.valueOf(round & 63));
                }
            }
        }
        return null;
    }

    static int inner(int[] values, int index) {
        return values[index];
    }

    static int outer(int[] values, int index) {
        return inner(values, index) + 1;
    }

    static void fill(int[] values, int count) {
        for (int at = 0; at < count; at++) {
            values[at] = count;
        }
    }

    public static void main(String[] args) throws Throwable {
        System.out.println(subclassAppears());
        long sum = 0;
        int[] values = new int[40];
        for (int round = 0; round <= HOT; round++) {
            sum += callSite(round) + outer(values, round % 40);
            fill(values, 40 - round % 2);
            String report = removedObjects(round);
            if (report != null) {
                System.out.println(report + " " + Thread.holdsLock(((Link) escaped).next) + " " + sum);
            }
        }
        for (Runnable failing : new Runnable[] {() -> outer(values, 40), () -> outer(null, 0), () -> fill(values, 41)}) {
            try {
                failing.run();
            } catch (RuntimeException thrown) {
                System.out.println(thrown + " " + Arrays.asList(thrown.getStackTrace()).subList(0, 2) + values[39]);
            }
        }
    }
}
