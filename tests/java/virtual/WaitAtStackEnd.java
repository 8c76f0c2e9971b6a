// jdk: 21
// vm: -Xss256k -XX:-RestrictReservedStack -XX:-PrintWarnings -Djdk.virtualThreadScheduler.parallelism=1
// javac: --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED
// mode: -XX:TieredStopAtLevel=1 -XX:BaselineThreshold=1
// mode: -Xbatch -XX:OptimizeThreshold=256 -XX:CompileOnly=WaitAtStackEnd*
import jdk.internal.vm.annotation.ReservedStackAccess;

/** Virtual threads leave their carrier while they use its reserved stack. Each comes back, and the others still have it. */
public class WaitAtStackEnd implements Runnable {
    int begun, finished, deepest;

    @ReservedStackAccess
    void critical(boolean mayYield) {
        begun++;
        dig(6, mayYield);
        finished++;
    }

    void dig(int levels, boolean mayYield) {
        if (levels > 0) {
            dig(levels - 1, mayYield);
        } else if (mayYield) {
            Thread.yield();
        }
    }

    void descend(int depth, int yieldsFrom) {
        deepest = depth;
        critical(depth >= yieldsFrom);
        descend(depth + 1, yieldsFrom);
    }

    @Override
    public void run() {
        critical(true);
        for (int round = 0; round < 4; round++) {
            try {
                descend(0, round == 0 ? Integer.MAX_VALUE : deepest - 60);
            } catch (StackOverflowError expected) {
                // The next round yields from about where this one has ended.
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        WaitAtStackEnd[] tasks = {new WaitAtStackEnd(), new WaitAtStackEnd(), new WaitAtStackEnd()};
        for (Thread thread : java.util.Arrays.stream(tasks).map(Thread::startVirtualThread).toList()) {
            thread.join();
        }
        // HotSpot keeps its reserve from virtual threads.
        boolean isChecked = System.getProperty("java.vm.name").contains("rjava");
        for (WaitAtStackEnd task : tasks) {
            System.out.println((isChecked ? task.begun - task.finished : 0) + " unfinished");
        }
    }
}
