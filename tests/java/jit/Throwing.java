// mode: -XX:BaselineThreshold=1
// mode: -XX:TieredStopAtLevel=1

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.List;

/** Compiled code that has only ever succeeded throws with the interpreter's messages and stack traces. */
public class Throwing {
    int field;
    static final Object LOCK = new Object();
    static MethodHandle length;

    private int getter() {
        return field;
    }

    synchronized int locked(int divisor) {
        synchronized (LOCK) {
            return 10 / divisor;
        }
    }

    static Object attempt(int which, boolean fails) throws Throwable {
        Throwing self = fails ? null : new Throwing();
        int[] ints = fails ? null : new int[1];
        Object text = fails ? (Object) 1 : "text";
        int bad = fails ? -1 : 0;
        switch (which) {
            case 0: return self.field;
            case 1: return self.field = 2;
            case 2: return self.getter();
            case 3: return self.toString();
            case 4: return ints.length;
            case 5: return ints[0];
            case 6: return (new long[2])[bad];
            case 7: return (new byte[2])[1 - bad] = 3;
            case 8: return (String) text;
            case 9: return ((Object[]) new String[1])[0] = text;
            case 10: return new int[bad];
            case 11: return new String[2][bad];
            case 12: return 5L % (bad + 1);
            case 13: return new Throwing().locked(bad + 1);
            case 14: synchronized (self) { return self; }
            case 15: return (fails ? null : List.of()).size();
            case 16: System.arraycopy(new int[2], bad, new int[2], 0, 1); return null;
            case 17: System.arraycopy(new Object[] {text}, 0, new String[1], 0, 1); return null;
            case 18: return Array.newInstance(int.class, bad);
            case 19: return Array.getLength(fails ? "" : ints);
            case 20: return (int) (fails ? null : length).invokeExact("text");
            case 21: return fails ? new Throwing().clone() : ints.clone();
            default:
                RuntimeException thrown = fails ? null : new IllegalStateException();
                try {
                    throw thrown;
                } catch (IllegalStateException expected) {
                    return null;
                }
        }
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] args) throws Throwable {
        length = MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class));
        for (int which = 0; which <= 22; which++) {
            for (int round = 0; round < 100; round++) attempt(which, false);
            try {
                System.out.println("returned " + attempt(which, true));
            } catch (Exception e) {
                System.out.println(e + " " + List.of(e.getStackTrace()) + " " + Thread.holdsLock(LOCK));
            }
        }
        for (int round = 0; round < 3; round++) {
            try {
                descend(0);
            } catch (StackOverflowError e) {
                System.out.println("overflow in " + e.getStackTrace()[1]);
            }
        }
    }
}
