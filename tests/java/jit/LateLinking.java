// mode: -XX:BaselineThreshold=1
// mode: -XX:StressGC=50

import java.util.function.Supplier;

/** Instructions that first run after their method was compiled still resolve and initialize, once and in order. */
public class LateLinking {
    static String note(String event) {
        System.out.println(event);
        System.gc();
        return event;
    }

    static class Read { static final String NAME = note("Read"); }
    static class Written { static volatile long value; static { note("Written"); } }
    static class Made { boolean flag; Object link; static { note("Made"); } }
    static class Broken { static int value = 1 / Integer.parseInt("0"); }
    static class Tested { static { note("never"); } }

    static class Called {
        static { note("Called"); }

        static String with(Object a, long b, Object c, double d, int e, Object f, Object g, Object h) {
            return "" + a + b + c + d + e + f + g + h;
        }
    }

    /** Its initializer makes a method hot, which another thread then calls before the class is ready. */
    static class Slow {
        static int ready;

        static {
            for (int i = 0; i < 200; i++) ready = readSlow() & 0;
            Thread reader = new Thread(new Reader());
            reader.start();
            try {
                reader.join(100);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            ready = 42;
        }
    }

    static class Reader implements Runnable {
        public void run() {
            System.out.println("the other thread read " + readSlow());
        }
    }

    static int readSlow() {
        return Slow.ready;
    }

    static Object step(int which, Object fresh, int number) {
        switch (which) {
            case 1: return pair(fresh, number + 1, Read.NAME);
            case 2: return pair(fresh, number + 1, Written.value = number);
            case 3:
                Made made = new Made();
                made.flag = number > 0;
                made.link = fresh;
                return pair(made.link, number, made.flag);
            case 4: return pair(fresh, number + 1, Called.with(fresh, number, "c", 0.5, 1, null, new StringBuilder("g"), fresh));
            case 5: return pair(fresh, number, Broken.value);
            case 6: return pair(fresh instanceof Tested, number, (Tested) null);
            case 7: return pair(fresh, new Tested[number].length + new Tested[1][2][1].length, Tested.class);
            case 8: return ((Supplier<String>) () -> fresh + " in a lambda").get();
            default: return null;
        }
    }

    static String pair(Object first, int number, Object second) {
        return first + " " + number + " " + second;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 100; i++) step(0, null, i);
        for (int which = 1; which <= 8; which++) {
            for (int round = 0; round < 2; round++) {
                try {
                    System.out.println(step(which, new StringBuilder("fresh"), round));
                } catch (LinkageError e) {
                    System.out.println(e.getClass());
                }
            }
        }
        readSlow();
    }
}
