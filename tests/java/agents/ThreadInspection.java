// jdk: 8
// agent: native
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** States, descriptions, groups, stacks, storage, timers, agent threads, and the events of a thread's life. */
public class ThreadInspection {
    static native int state(Thread thread);
    static native String info(Thread thread);
    static native String group(ThreadGroup group);
    static native String stack(Thread thread, int start, int most);
    static native String stacksAtOnce(Thread[] threads);
    static native boolean isListed(Thread thread);
    static native int store(Thread thread, long value);
    static native long stored(Thread thread);
    static native int runAgent(Thread thread, int priority);
    static native void releaseAgent();
    static native void attachAndDetach();
    static native void timersAndErrors(Thread unstarted);

    interface Body {
        void run() throws InterruptedException;
    }

    static Thread start(ThreadGroup group, String name, Body body) {
        Thread thread = new Thread(group, name) {
            public void run() {
                try {
                    body.run();
                } catch (InterruptedException expected) {
                }
            }
        };
        thread.start();
        return thread;
    }

    static void await(Thread thread, int state) {
        while (state(thread) != state) Thread.yield();
    }

    static void show(String name, int state, Body body) throws InterruptedException {
        Thread thread = start(null, name, body);
        await(thread, state);
        System.out.println(name + ":" + stack(thread, 0, 2));
        thread.interrupt();
        thread.join();
        System.out.println("ended " + state(thread) + stack(thread, 0, 2) + " " + info(thread));
    }

    static void nest(int depth, Runnable innermost) {
        if (depth == 0) innermost.run();
        else nest(depth - 1, innermost);
    }

    public static void main(String[] arguments) throws Exception {
        Thread main = Thread.currentThread(), unstarted = new Thread("unstarted");
        System.out.println(state(null) + " " + info(null) + ", " + state(unstarted) + " " + info(unstarted));
        main.interrupt();
        System.out.println(Integer.toHexString(state(main)) + " " + Thread.interrupted());

        Object lock = new Object();
        show("sleeping", 0xe1, () -> Thread.sleep(1 << 30));
        show("parked", 0x291, () -> new CountDownLatch(1).await());
        show("waiting", 0x1a1, () -> { synchronized (lock) { lock.wait(1 << 30); } });

        nest(2, () -> {
            for (int[] range : new int[][] {{0, 64}, {3, 2}, {-2, 64}, {-7, 1}, {-8, 1}, {7, 1}, {0, 0}, {0, -1}}) {
                System.out.println(range[0] + "," + range[1] + ":" + stack(null, range[0], range[1]));
            }
        });

        ThreadGroup outer = new ThreadGroup("outer"), inner = new ThreadGroup(outer, "inner");
        inner.setMaxPriority(3);
        Thread member = start(outer, "event: member", () -> { while (!Thread.interrupted()) LockSupport.park(); });
        await(member, 0x291);
        System.out.println(group(outer) + "; " + group(inner) + "; " + info(member) + " " + isListed(member));
        System.out.println(stacksAtOnce(new Thread[] {member, unstarted, main}));
        System.out.println(store(member, 7) + " " + store(null, 8) + " " + store(unstarted, 9));
        System.out.println(stored(member) + " " + stored(main) + " " + stored(null));
        member.interrupt();
        member.join();
        System.out.println(isListed(member) + " " + store(member, 1));

        Thread agent = new Thread("event: agent");
        System.out.println(runAgent(agent, 11));
        int error = runAgent(agent, 7);
        System.out.println(error + " " + info(agent) + " " + isListed(agent) + " " + Thread.getAllStackTraces().containsKey(agent));
        releaseAgent();
        agent.join();
        attachAndDetach();
        timersAndErrors(unstarted);
    }
}
