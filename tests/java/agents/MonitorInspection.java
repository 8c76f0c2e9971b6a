// jdk: 8
// agent: native
// mode: -Xcomp
// mode: -Xcomp -XX:TieredStopAtLevel=1

/** Owners, entrants and waiters of monitors, and the four events. */
public class MonitorInspection {
    static final String OUTER = new String("outer"), INNER = new String("inner"), NATIVE = new String("native");

    static native String monitors(Thread thread);
    static native String usage(Object monitor);
    static native void whileEntered(Object monitor, Runnable body);
    static native void listenTo(Thread thread);
    static native String events();

    static volatile boolean mayBegin;

    interface Body {
        void run() throws InterruptedException;
    }

    static Thread start(String name, Thread.State state, Body body) {
        mayBegin = false;
        Thread thread = new Thread(() -> {
            while (!mayBegin) Thread.yield();
            try {
                body.run();
            } catch (InterruptedException expected) {
            }
        }, name);
        thread.start();
        listenTo(thread);
        mayBegin = true;
        while (state != null && thread.getState() != state) Thread.yield();
        return thread;
    }

    static void enter(Object monitor, Runnable body) {
        synchronized (monitor) {
            body.run();
        }
    }

    static void await(Object monitor, long timeout) throws InterruptedException {
        synchronized (monitor) {
            monitor.wait(timeout);
        }
    }

    static void finish(Thread thread) throws InterruptedException {
        thread.join();
        System.out.println(thread.getName() + ":" + events());
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(usage(OUTER) + "; " + monitors(null));
        enter(OUTER, () -> enter(INNER, () -> whileEntered(NATIVE, () -> enter(OUTER, () -> {
            System.out.println(monitors(null) + "; " + usage(OUTER));
        }))));

        for (Body body : new Body[] {() -> enter(OUTER, () -> {}), () -> whileEntered(OUTER, () -> {})}) {
            Thread entrant;
            synchronized (OUTER) {
                entrant = start("entrant", Thread.State.BLOCKED, () -> { synchronized (INNER) { body.run(); } });
                while (!monitors(entrant).startsWith("wants outer")) Thread.yield();
                System.out.println(monitors(entrant) + "; " + usage(OUTER));
            }
            finish(entrant);
        }

        Thread waiter = start("notified", Thread.State.WAITING, () -> { synchronized (INNER) { await(OUTER, 0); } });
        while (!usage(OUTER).startsWith("owner none")) Thread.yield();
        synchronized (OUTER) {
            System.out.println(monitors(waiter) + "; " + usage(OUTER));
            OUTER.notify();
        }
        finish(waiter);

        finish(start("timed", null, () -> await(OUTER, 1)));
        finish(start("interrupted before", null, () -> { Thread.currentThread().interrupt(); await(OUTER, 0); }));

        waiter = start("interrupted", Thread.State.WAITING, () -> await(OUTER, 0));
        synchronized (OUTER) {
            waiter.interrupt();
            while (waiter.getState() != Thread.State.BLOCKED) Thread.yield();
        }
        finish(waiter);
    }
}
