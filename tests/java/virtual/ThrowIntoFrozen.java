// jdk: 21
// needs: compiler
// vm: -Xbatch
/** Optimized code throws, and throws again, to callers that a yield has left frozen. */
public class ThrowIntoFrozen {
    static final RuntimeException FAILURE = new IllegalStateException("from the bottom");
    static int finallyBlocks, caught;

    static void fail(int depth) {
        try {
            if (depth == 0) throw FAILURE;
            fail(depth - 1);
        } finally {
            finallyBlocks++;
            if (depth % 50 == 0) Thread.yield();
        }
    }

    public static void main(String[] args) throws Exception {
        Thread thread = Thread.startVirtualThread(() -> {
            for (int round = 0; round < 100; round++) {
                try {
                    fail(600);
                } catch (IllegalStateException e) {
                    caught++;
                }
            }
        });
        System.out.println("ended " + thread.join(java.time.Duration.ofMinutes(1)));
        System.out.println("caught " + caught + ", through " + finallyBlocks);
    }
}
