// jdk: 25
// mode: -Xbatch
/** After a stack overflow the bindings come from the frames, which may be optimized, inlined or frozen. */
public class BindingsAfterOverflow {
    static final ScopedValue<Integer> OUTER = ScopedValue.newInstance(), INNER = ScopedValue.newInstance();
    static int wrong;

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static void bindForEver(int depth) {
        ScopedValue.where(INNER, -depth).run(() -> bindForEver(depth + 1));
    }

    static void check(int round, boolean overflows) {
        if (overflows) {
            Thread.yield();
            try {
                if (round % 2 == 0) recurse(0);
                else bindForEver(1);
            } catch (StackOverflowError expected) {
                Thread.yield();
            }
        }
        if (OUTER.get() != round || INNER.get() != round + 1) wrong++;
    }

    static void rounds() {
        for (int i = 0; i < 200_000; i++) {
            int round = i;
            ScopedValue.where(OUTER, round).run(() -> {
                ScopedValue.where(INNER, round + 1).run(() -> check(round, round % 20_000 < 2));
                if (INNER.isBound()) wrong++;
            });
            if (OUTER.isBound()) wrong++;
        }
        try {
            recurse(0);
        } catch (StackOverflowError expected) {
            System.out.println(wrong + " wrong, bound: " + OUTER.isBound() + " " + INNER.isBound());
        }
    }

    public static void main(String[] args) throws Exception {
        rounds();
        Thread.startVirtualThread(BindingsAfterOverflow::rounds).join();
    }
}
