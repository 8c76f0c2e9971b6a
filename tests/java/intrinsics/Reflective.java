// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// jdk: 17

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;

/** Arrays by reflection, queries of classes that are no constants, clones and small matrices: first good cases, then all. */
public class Reflective {
    static final Runnable LAMBDA = () -> {};
    static final Object[] VALUES = {
        new String[] {"a", "b"}, new int[] {1, -2}, new Object[2], new Number[2], new byte[] {-1, 1}, new double[2],
        new boolean[] {true, false}, new long[2], new char[] {'\uffff', 'x'}, new int[2][1], "text", 7, null
    };
    static final Class<?>[] CLASSES = {
        String.class, int.class, List.class, int[].class, Object.class, void.class, String[][].class, LAMBDA.getClass()
    };
    static long checksum;

    static class Base implements Cloneable {
        final byte small;
        volatile long count;

        Base(int seed) {
            small = (byte) seed;
            count = -seed;
        }

        Object twin() {
            try {
                return clone().getClass().getName() + ((Base) clone()).small;
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static final class Sheep extends Base {
        Object name = "Dolly";
        double weight = small / 2.0;

        Sheep(int seed) {
            super(seed);
        }

        static Object copied(int seed) {
            try {
                Sheep first = new Sheep(seed), second = (Sheep) first.clone();
                first.weight++;
                return List.of(first == second, second.small, second.count, second.name, second.weight);
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static Object value(int number) {
        return VALUES[number % VALUES.length];
    }

    static Object ask(int number) {
        Class<?> it = CLASSES[number % CLASSES.length];
        Class<?> parent = it.getSuperclass(), component = it.getComponentType();
        return "" + it.isInterface() + it.isPrimitive() + it.isHidden() + parent + component + List.class.getSuperclass();
    }

    static Object matrix(int number) {
        int[][][] cube = new int[2][3][2 - number % 4];
        cube[1][number % 3][0] = number;
        return new Object[] {cube, cube[0] == cube[1], cube[0][0] == cube[0][1], new String[3][1 - number % 3][]};
    }

    static void repeat(String name, IntFunction<Object> action) {
        for (int round = 0; round < 1500; round++) {
            Object outcome;
            try {
                outcome = action.apply(round < 500 ? round % 2 : round);
            } catch (RuntimeException thrown) {
                outcome = thrown.getClass().getName();
            }
            checksum = checksum * 31 + Arrays.deepToString(new Object[] {outcome, VALUES}).hashCode();
        }
        System.out.println(name + " " + checksum);
    }

    public static void main(String[] args) {
        repeat("length", it -> Array.getLength(value(it)));
        repeat("get", it -> Array.get(value(it), it % 4 - it / 1400));
        repeat("getInt", it -> Array.getInt(value(it), it % 3));
        repeat("getByte", it -> Array.getByte(value(it), it % 3));
        repeat("getChar", it -> Array.getChar(value(it), it % 3));
        repeat("getBoolean", it -> Array.getBoolean(value(it), it % 3));
        repeat("set", it -> {
            Array.set(value(it), it % 3, new Object[] {"c", 4, null, 2.5, true}[it % 5]);
            return null;
        });
        repeat("setInt", it -> {
            Array.setInt(value(it), it % 3, it);
            Array.setLong(value(it), it % 3, -it);
            return null;
        });
        repeat("setBoolean", it -> {
            Array.setBoolean(value(it), it % 3, it % 5 == 0);
            return null;
        });
        repeat("new", it -> Array.newInstance(CLASSES[it % 7], 2 - it % 4).getClass().getName());
        repeat("classes", Reflective::ask);
        repeat("clones", Sheep::copied);
        Base[] flock = {new Base(1), new Base(2), new Sheep(3)};
        repeat("subclasses", it -> flock[it % 3].twin());
        repeat("matrices", Reflective::matrix);
    }
}
