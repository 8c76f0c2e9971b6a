import java.lang.management.ManagementFactory;
import java.lang.management.MonitorInfo;

/** A monitor that native code has entered is reported once, however often it has been used before. */
public class ReportedMonitors {
    static native void enter(Object monitor);

    static native void exit(Object monitor);

    static void report(String title) {
        long[] self = {Thread.currentThread().getId()};
        StringBuilder line = new StringBuilder(title + ":");
        for (MonitorInfo monitor : ManagementFactory.getThreadMXBean().getThreadInfo(self, true, false)[0].getLockedMonitors()) {
            line.append(' ').append(monitor.getClassName()).append(monitor.getLockedStackDepth() < 0 ? " through JNI" : " in a frame");
        }
        System.out.println(line);
    }

    static Object used(int times) {
        Object monitor = new Object();
        for (int i = 0; i < times; i++) {
            synchronized (monitor) {
                uses++;
            }
        }
        return monitor;
    }

    static int uses;

    public static void main(String[] args) {
        System.loadLibrary("ReportedMonitors");
        report("none");
        for (int times : new int[] {0, 200_000}) {
            Object monitor = used(times);
            enter(monitor);
            report("entered");
            enter(monitor);
            report("entered twice");
            exit(monitor);
            exit(monitor);
            report("left");

            monitor = used(times);
            synchronized (monitor) {
                enter(monitor);
                report("entered in a block");
                exit(monitor);
            }
        }
    }
}
