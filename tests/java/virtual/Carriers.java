// jdk: 25
// vm: -Djdk.virtualThreadScheduler.parallelism=1
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;

/** The bean shows a carrier as waiting for the thread that it carries, and with its own frames. */
public class Carriers {
    static volatile boolean isSpinning;

    public static void main(String[] args) throws Exception {
        Thread carried = Thread.ofVirtual().name("carried").start(() -> {
            isSpinning = true;
            while (isSpinning) Thread.onSpinWait();
        });
        while (!isSpinning) Thread.sleep(1);
        for (ThreadInfo info : ManagementFactory.getThreadMXBean().dumpAllThreads(true, true, 3)) {
            if (info.getLockOwnerId() != carried.threadId()) continue;
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " for " + info.getLockOwnerName());
            System.out.println(info.getLockInfo().getClassName() + ", " + info.getStackTrace().length + " frames");
            for (StackTraceElement frame : info.getStackTrace()) {
                if (frame.getClassName().equals("Carriers")) System.out.println("shows " + frame);
            }
        }
        isSpinning = false;
    }
}
