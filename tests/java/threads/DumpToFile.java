// jdk: 21
// vm: -Djdk.virtualThreadScheduler.parallelism=6
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** The library's own dump has the same states, frames and locks for platform and virtual threads. */
public class DumpToFile {
    static class Gate {}

    static class Bell {}

    static volatile boolean isSpinning;

    public static void main(String[] args) throws Exception {
        Gate gate = new Gate();
        synchronized (gate) {
            for (Thread.Builder builder : new Thread.Builder[] {Thread.ofPlatform().daemon(), Thread.ofVirtual()}) {
                builder.name(builder instanceof Thread.Builder.OfVirtual ? "our-virtual-" : "our-platform-", 0);
                await(builder.start(() -> enter(gate)), Thread.State.BLOCKED);
                await(builder.start(DumpToFile::listen), Thread.State.WAITING);
                await(builder.start(DumpToFile::park), Thread.State.TIMED_WAITING);
                builder.start(() -> {}).join();
            }
            Thread.ofVirtual().name("our-spinner").start(DumpToFile::spin);
            while (!isSpinning) {
                Thread.sleep(1);
            }
            Path file = Path.of("threads").toAbsolutePath();
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
            Arrays.stream(Files.readString(file).split("\n\n"))
                    .filter(block -> block.contains("\"our-"))
                    .map(block -> block.replaceAll("#\\d+ | \\d{4}-\\S+|@\\p{XDigit}+(?=>)|:\\d+", ""))
                    .sorted()
                    .forEach(System.out::println);
        }
    }

    static void enter(Gate gate) {
        synchronized (gate) {
            isSpinning = false;
        }
    }

    static void listen() {
        Bell bell = new Bell();
        synchronized (bell) {
            try {
                bell.wait();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static synchronized void spin() {
        while (true) {
            isSpinning = true;
        }
    }

    static void park() {
        LockSupport.parkNanos(new Semaphore(0), 3600_000_000_000L);
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
    }
}
