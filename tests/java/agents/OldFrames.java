// agent: java
// jdk: 21
// mode: -Xcomp -XX:TieredStopAtLevel=1
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.CountDownLatch;

/** A replaced version stays for as long as a frozen frame, an exception or a stack walker's frame names it. */
public class OldFrames implements ClassFileTransformer {
    static Instrumentation instrumentation;
    static int generation = 1000;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new OldFrames(), true);
    }

    public byte[] transform(ClassLoader loader, String name, Class<?> type, ProtectionDomain domain, byte[] file) {
        if (type == null) return null;
        String text = new String(file, StandardCharsets.ISO_8859_1).replace("version 0000", "version " + ++generation);
        return text.getBytes(StandardCharsets.ISO_8859_1);
    }

    /** Frees what it can, and uses the memory again. */
    static void moveOn() throws Exception {
        for (int i = 0; i < 3; i++) {
            instrumentation.retransformClasses(Aging.class);
            System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        moveOn();
        CountDownLatch go = new CountDownLatch(1);
        Thread frozen = Thread.ofVirtual().start(() -> System.out.println("the frozen frame is of " + Aging.await(go)));
        while (frozen.getState() != Thread.State.WAITING) Thread.sleep(1);
        moveOn();
        Throwable thrown = Aging.trace();
        moveOn();
        StackWalker.StackFrame walked = Aging.frame();
        moveOn();
        go.countDown();
        frozen.join();
        System.out.println("an exception names " + thrown.getStackTrace()[0].getMethodName());
        System.out.println("a walker names " + walked.getMethodName() + " in " + walked.getClassName());
        System.out.println("calls reach " + Aging.await(go));
    }
}

class Aging {
    static String await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
        return "version 0000";
    }

    static Throwable trace() {
        return new Throwable();
    }

    static StackWalker.StackFrame frame() {
        return StackWalker.getInstance().walk(frames -> frames.findFirst().get());
    }
}
