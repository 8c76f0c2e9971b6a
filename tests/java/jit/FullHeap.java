// vm: -Xmx16m
// mode: -Xbatch -XX:+VerifyIR -XX:+VerifyHeap -XX:OptimizeThreshold=256 -XX:CompileOnly=FullHeap*
/** Handlers run and locks are let go, though the heap has no room for the objects that optimized code has left out. */
public class FullHeap {
    static final class Link {
        final Link next;

        Link(Link next) {
            this.next = next;
        }
    }

    static final class Tally {
        int count;
    }

    static final Object LOCK = new Object();
    static Link chain;
    static int finished, caught;

    static void grow(int links) {
        for (int link = 0; link < links; link++) {
            chain = new Link(chain);
        }
    }

    static void nest(int depth, int links) {
        Tally tally = new Tally();
        int[] pair = {depth, 1};
        Integer boxed = depth + 1000;
        synchronized (tally) {
            synchronized (LOCK) {
                try {
                    tally.count++;
                    if (depth == 0) {
                        grow(links);
                    } else {
                        nest(depth - 1, links);
                    }
                } catch (OutOfMemoryError error) {
                    caught += pair[1];
                    throw error;
                } finally {
                    finished += tally.count + boxed - pair[0] - 1000;
                }
            }
        }
    }

    public static void main(String[] args) {
        for (int round = 0; round < 3000; round++) {
            nest(3, 1);
            chain = null;
        }
        finished = 0;
        try {
            nest(300, Integer.MAX_VALUE);
        } catch (OutOfMemoryError error) {
            chain = null;
        }
        System.out.println(caught + " caught, " + finished + " finished, still locked: " + Thread.holdsLock(LOCK));
    }
}
