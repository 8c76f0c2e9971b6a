// vm: -Xss256k -XX:-RestrictReservedStack -XX:-PrintWarnings
// javac: --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED
// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=1 -Dsmall.frames=true
// mode: -Xbatch -XX:+VerifyIR -XX:OptimizeThreshold=256 -XX:CompileOnly=ReservedStack* -Dsmall.frames=true
import jdk.internal.vm.annotation.ReservedStackAccess;

/** An annotated method is not stopped half-way by an overflow: its caller gets the error afterwards. */
public class ReservedStack {
    static final RuntimeException FAILURE = new RuntimeException();
    static final String DELAYED = "Delayed StackOverflowError due to ReservedStackAccess annotated method";
    static int begun, finished, caughtInside;

    static int dig(int levels) {
        return levels == 0 ? 0 : dig(levels - 1) + 1;
    }

    @ReservedStackAccess
    static int critical(int levels) {
        begun++;
        dig(levels);
        return finished++;
    }

    @ReservedStackAccess
    static void nested(int levels) {
        begun++;
        try {
            critical(levels);
            critical(levels);
        } catch (StackOverflowError overflow) {
            caughtInside++;
        }
        finished++;
    }

    @ReservedStackAccess
    static void failing(int levels) {
        critical(levels);
        throw FAILURE;
    }

    static void descend(int kind, int levels, int depth) {
        switch (kind) {
            case 0 -> critical(levels);
            case 1 -> nested(levels);
            default -> {
                try {
                    failing(levels);
                } catch (RuntimeException expected) {
                    // Goes on.
                }
            }
        }
        if (depth > 0) {
            descend(kind, levels, depth - 1);
        }
    }

    static void overflow(int kind, int levels) {
        begun = finished = caughtInside = 0;
        try {
            descend(kind, levels, Integer.MAX_VALUE);
        } catch (StackOverflowError overflow) {
            // With much inlined into it, the caller's own frame can be the first that does not fit.
            boolean isEarly = overflow.getMessage() == null && overflow.getStackTrace()[0].getMethodName().equals("descend");
            System.out.printf("%d unfinished, %d caught inside, %s%n", begun - finished, caughtInside,
                isEarly && !Boolean.getBoolean("small.frames") ? DELAYED : overflow.getMessage());
        }
    }

    public static void main(String[] args) {
        for (int warming : new int[] {0, 0, 3000}) {
            for (int kind = 0; kind < 3; kind++) {
                descend(kind, 12, 1);
                for (int round = 0; round < warming; round++) {
                    descend(kind, 12, 1);
                }
                overflow(kind, 12);
            }
        }
        // The reserve has an end too, and is there again afterwards.
        overflow(0, Integer.MAX_VALUE);
        overflow(0, 12);
    }
}
