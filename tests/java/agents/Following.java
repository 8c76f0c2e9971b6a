// agent: native
// jdk: 8
// mode: -Xcomp
// mode: -XX:StressGC=50 -XX:+VerifyHeap

import java.util.function.IntSupplier;

/** Steps, breakpoints, watchpoints, method and exception events, in code that has been compiled before. */
public class Following {
    static final int EXCEPTION = 58, CATCH = 59, STEP = 60, FRAME_POP = 61, BREAKPOINT = 62, ACCESS = 63,
            MODIFICATION = 64, ENTRY = 65, EXIT = 66;

    static long total;
    static volatile boolean isReleased;
    int[] cells = {1};

    static native void switchEvent(int event, Thread thread, boolean isOn);

    static native int breakpoint(Class<?> holder, String method, int line, boolean isSet);

    static native int watch(String field, String type, boolean isModification, boolean isSet);

    /** Steps begin at the next event of that kind. */
    static native void stepAfter(int event);

    static native int notifyPop(int depth);

    static native void addThroughJni(Following holder);

    static native void failThroughJni(boolean clears);

    static native void failInJni();

    static int twice(int value) {
        return value * 2;
    }

    static int sum(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            sum += twice(i);
        }
        return sum;
    }

    static void fail() {
        throw new IllegalStateException();
    }

    static int divide(int by) {
        try {
            return 1 / by;
        } finally {
            total++;
        }
    }

    static int recover(int by) {
        try {
            return divide(by);
        } catch (ArithmeticException e) {
            return -1;
        }
    }

    int touch() {
        total += cells[0];
        cells = new int[] {2};
        return 0;
    }

    static int announced(int depth, int by) {
        if (depth > 0) return announced(depth - 1, by) + 1;
        if (isReleased) System.out.println(notifyPop(1) + " " + notifyPop(3) + " " + notifyPop(3) + " " + notifyPop(0));
        return 1 / by;
    }

    static void failures() throws Exception {
        recover(0);
        failThroughJni(true);
        try {
            failThroughJni(false);
        } catch (IllegalStateException e) {
            total++;
        }
        try {
            failInJni();
        } catch (Error e) {
            total++;
        }
    }

    static class Late {
        static int value = twice(4);

        static long read() {
            return total;
        }
    }

    static void spin() {
        while (!isReleased) twice(1);
        twice(2);
    }

    interface Action {
        void run() throws Exception;
    }

    static void show(String title, Action action, int... events) throws Exception {
        System.out.println("-- " + title);
        Thread thread = Thread.currentThread();
        for (int event : events) switchEvent(event, thread, true);
        action.run();
        for (int event : events) switchEvent(event, thread, false);
    }

    public static void main(String[] args) throws Exception {
        Following holder = new Following();
        for (int i = 0; i < 20_000; i++) total += sum(3) + recover(i % 50) + holder.touch() + announced(3, 1);

        show("steps", () -> sum(1), STEP);
        show("no steps in an initializer", () -> twice(Late.value), STEP);
        show("methods", () -> { sum(2); recover(0); addThroughJni(holder); }, ENTRY, EXIT);
        IntSupplier supplier = holder::touch;
        show("a method reference", () -> supplier.getAsInt(), ENTRY, EXIT);
        show("exceptions", Following::failures, EXCEPTION, CATCH);
        show("exceptions and exits", Following::failures, EXCEPTION, CATCH, EXIT);

        for (boolean isSet : new boolean[] {false, true, true}) {
            System.out.println(breakpoint(Following.class, "twice", 0, isSet));
        }
        System.out.println(breakpoint(Following.class, "twice", 9, true));
        show("a breakpoint", () -> sum(2), BREAKPOINT);
        show("with steps", () -> twice(2), BREAKPOINT, STEP);
        breakpoint(Following.class, "twice", 0, false);
        show("cleared", () -> sum(2), BREAKPOINT);

        stepAfter(ENTRY);
        show("steps from an entry", () -> twice(1), ENTRY);
        stepAfter(CATCH);
        show("steps from a handler", () -> recover(0), CATCH);

        total = 0;
        System.out.println(watch("total", "J", true, true) + " " + watch("total", "J", true, true) + " "
                + watch("total", "J", false, false) + " " + watch("total", "J", false, true) + " "
                + watch("cells", "[I", true, true) + " " + watch("cells", "[I", false, true));
        show("fields", () -> { holder.touch(); addThroughJni(holder); Late.read(); }, ACCESS, MODIFICATION);

        Thread spinner = new Thread(Following::spin);
        spinner.start();
        breakpoint(Following.class, "spin", 1, true);
        switchEvent(BREAKPOINT, spinner, true);
        isReleased = true;
        spinner.join();

        show("frame pops", () -> announced(3, 1), FRAME_POP);
        show("by an exception", () -> {
            try {
                announced(3, 0);
            } catch (ArithmeticException e) {
                System.out.println("caught");
            }
        }, FRAME_POP);
    }
}
