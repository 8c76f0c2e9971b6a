// needs: optimizer
// vm: -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,CaughtResults::*
// mode: -Xbatch -XX:+VerifyIR

/** A call that throws has no result, so the collector must not be shown one in its handler. */
public class CaughtResults {
    static final RuntimeException FAILURE = new RuntimeException();

    static final class Holder {
        Object value;
    }

    static Object kept;
    static int scrambled;

    /** Leaves numbers that are no references in the registers. */
    static Object produce(int seed) {
        int a = seed * 0x1234_5677, b = a ^ 0x7abc_def1, c = b * 31;
        scrambled += a + b + c;
        if (seed % 5 == 0) throw FAILURE;
        scrambled ^= a * b * c;
        return "result";
    }

    static void pause(boolean collects) {
        if (collects) System.gc();
    }

    static Holder escapesInHandler(int seed, boolean collects, boolean isWanted) {
        Holder holder = new Holder();
        try {
            holder.value = produce(seed);
        } catch (RuntimeException e) {
            kept = holder;
        }
        pause(collects);
        return isWanted ? holder : null;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 100_000; round++) escapesInHandler(round, false, false);
        for (int round = 1; round < 20; round++) escapesInHandler(5 * round, true, false);
        Holder holder = escapesInHandler(5, true, true);
        System.out.println((holder == kept) + " " + holder.value + " " + escapesInHandler(6, true, true).value);
    }
}
