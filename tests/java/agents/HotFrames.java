// agent: native
// javac: -g
// mode: -Xbatch -XX:OptimizeThreshold=100 -XX:+VerifyIR
// mode: -Xcomp -XX:CompileOnly=HotFrames*
// mode: -Xcomp -XX:TieredStopAtLevel=1
/** A debugger reads and writes locals, ends frames and hears of exceptions in code that is compiled and inlined. */
public class HotFrames {
    static final int ROUNDS = 20_000;
    static volatile boolean isSpinning;
    static volatile int entries;

    /** On the last round, prints the variables of the two callers and changes some. */
    static native void inspect(boolean isLast, Object replacement);

    static native void countExceptions(boolean isOn);

    static native void end(Thread thread, boolean pops);

    static String outer(int round, double unread) {
        StringBuilder confined = new StringBuilder("confined");
        int constant = 7;
        int copy = round;
        String inner = inner(round, 3L * round);
        return inner + " " + constant + " " + copy + " " + round;
    }

    static String inner(int round, long unread) {
        float half = round / 2f;
        String text = "old";
        inspect(round == ROUNDS, round == 0 || round == ROUNDS ? new String("new") : null);
        return text;
    }

    static int thrower(int[] array, int round) {
        if (round % 3 == 0) {
            throw new IllegalStateException();
        }
        return array[round % 3];
    }

    static int catcher(int[] array, int round) {
        try {
            try {
                return thrower(array, round);
            } catch (NeverThrown e) {
                return -1;
            } finally {
                array[0]++;
            }
        } catch (IllegalStateException | ArrayIndexOutOfBoundsException e) {
            return 1;
        }
    }

    static class NeverThrown extends RuntimeException {}

    static int spin(int limit) {
        entries++;
        for (long i = 0; i < limit || limit < 0; i++) {
            isSpinning = limit < 0;
        }
        return 1;
    }

    static int spinner(int limit) {
        return 100 + spin(limit);
    }

    static void awaitSpinning(int wanted) {
        while (entries < wanted || !isSpinning) {
            Thread.yield();
        }
    }

    public static void main(String[] args) throws Exception {
        String last = null;
        for (int round = 0; round <= ROUNDS; round++) {
            last = outer(round, round + 0.5);
        }
        System.out.println(last);

        int[] array = {0, 2};
        int sum = 0;
        countExceptions(true);
        for (int round = 0; round < 6000; round++) {
            sum += catcher(array, round);
        }
        countExceptions(false);
        System.out.println(sum + " " + array[0]);

        for (int round = 0; round < ROUNDS; round++) {
            spinner(3);
        }
        entries = 0;
        Thread thread = new Thread(() -> System.out.println(spinner(-1) + " after " + entries + " entries"));
        thread.start();
        awaitSpinning(1);
        end(thread, true);
        awaitSpinning(2);
        end(thread, false);
        thread.join();
    }
}
