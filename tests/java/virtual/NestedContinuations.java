// jdk: 21
// vm: --add-exports java.base/jdk.internal.vm=ALL-UNNAMED
// javac: --add-exports java.base/jdk.internal.vm=ALL-UNNAMED
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

/** A continuation that a virtual thread runs does not yield for a monitor: it pins the thread. */
public class NestedContinuations {
    static final ContinuationScope SCOPE = new ContinuationScope("inner");
    static final Object MONITOR = new Object();

    static void enterAndWait() {
        synchronized (MONITOR) {
            System.out.println("entered");
            try {
                MONITOR.wait(1);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
        Continuation.yield(SCOPE);
    }

    public static void main(String[] args) throws Exception {
        Thread thread = Thread.ofVirtual().unstarted(() -> {
            Continuation inner = new Continuation(SCOPE, NestedContinuations::enterAndWait);
            while (!inner.isDone()) {
                inner.run();
                System.out.println("back, done " + inner.isDone());
            }
        });
        synchronized (MONITOR) {
            thread.start();
            while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
        }
        thread.join();
    }
}
