import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class ThreadBeans {
    static final com.sun.management.ThreadMXBean BEAN = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    static class First {}
    static class Second {}

    interface Body { void run() throws Exception; }

    static Thread start(String name, Body body) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (Exception interrupted) {
                // It ends.
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void awaitLock(Thread thread, String lockClass) throws InterruptedException {
        while (!String.valueOf(BEAN.getThreadInfo(thread.getId()).getLockName()).contains(lockClass)) Thread.sleep(1);
    }

    static void show(Thread thread) {
        ThreadInfo info = BEAN.getThreadInfo(new long[] {thread.getId()}, true, true)[0];
        System.out.println(info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName()
                + " of " + info.getLockOwnerName() + " at " + info.getStackTrace()[0].getMethodName());
        for (MonitorInfo it : info.getLockedMonitors()) {
            System.out.println("  holds " + it.getClassName() + " in " + it.getLockedStackFrame().getMethodName());
        }
        for (LockInfo it : info.getLockedSynchronizers()) System.out.println("  owns " + it.getClassName());
    }

    static Object names(long[] ids) {
        return ids == null ? null : Arrays.stream(BEAN.getThreadInfo(ids)).map(ThreadInfo::getThreadName).sorted().toList();
    }

    static void nest(Object outer, Object inner, Body between) throws Exception {
        synchronized (outer) {
            between.run();
            synchronized (inner) {
                inner.wait();
            }
        }
    }

    static void locks() throws Exception {
        Thread waiter = start("waiter", () -> nest(new First(), new Second(), () -> {}));
        awaitLock(waiter, "Second");
        show(waiter);
        System.out.println(BEAN.getThreadInfo(waiter.getId(), 2).getStackTrace().length + " " + names(BEAN.findDeadlockedThreads()));
        System.out.println(BEAN.getThreadInfo(waiter.getId()).getWaitedTime());
        BEAN.setThreadContentionMonitoringEnabled(true);

        Object first = new First(), second = new Second();
        ReentrantLock lock = new ReentrantLock();
        Phaser pair = new Phaser(2);
        Thread left = start("left", () -> nest(first, second, pair::arriveAndAwaitAdvance));
        Thread right = start("right", () -> nest(second, first, pair::arriveAndAwaitAdvance));
        awaitLock(left, "Second");
        awaitLock(right, "First");
        show(left);
        Object third = new First();
        Thread parked = start("parked", () -> nest(third, third, () -> { pair.arriveAndAwaitAdvance(); lock.lock(); }));
        Thread owner = start("owner", () -> { lock.lock(); pair.arriveAndAwaitAdvance(); nest(third, third, () -> {}); });
        awaitLock(parked, "NonfairSync");
        awaitLock(owner, "First");
        show(parked);
        show(owner);
        System.out.println(names(BEAN.findMonitorDeadlockedThreads()) + " " + names(BEAN.findDeadlockedThreads()));
        Thread.sleep(20);
        ThreadInfo blocked = BEAN.getThreadInfo(left.getId());
        System.out.println(blocked.getBlockedCount() > 0 && blocked.getBlockedTime() >= 10);
        System.out.println(Arrays.stream(BEAN.dumpAllThreads(false, false)).anyMatch(it -> it.getThreadName().equals("right")));
    }

    static void usage() throws Exception {
        long own = Thread.currentThread().getId(), time = BEAN.getCurrentThreadCpuTime();
        while (BEAN.getThreadCpuTime(own) < time + 30_000_000) sink = new Object().toString();
        System.out.println("user time " + (BEAN.getThreadUserTime(new long[] {own})[0] >= 0));
        long before = BEAN.getCurrentThreadAllocatedBytes();
        for (int round = 0; round < 1000; round++) sink = new byte[10_000];
        System.out.println("megabytes " + (BEAN.getThreadAllocatedBytes(new long[] {own})[0] - before) / 1_000_000);

        long started = BEAN.getTotalStartedThreadCount();
        Thread ended = start("ended", () -> {});
        ended.join();
        System.out.println(BEAN.getTotalStartedThreadCount() > started);
        long id = ended.getId();
        System.out.println(BEAN.getThreadInfo(id) + " " + BEAN.getThreadCpuTime(id) + " " + BEAN.getThreadAllocatedBytes(id));
        BEAN.resetPeakThreadCount();
        System.out.println(BEAN.getPeakThreadCount() == BEAN.getThreadCount());
        System.out.println(BEAN.getAllThreadIds().length == BEAN.getThreadCount());
        System.out.println(BEAN.getThreadCount() - BEAN.getDaemonThreadCount());
    }

    public static void main(String[] args) throws Exception {
        usage();
        locks();
    }
}
