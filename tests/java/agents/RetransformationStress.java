// agent: java
// needs: compiler
// vm: -Xmx64m
// classpath: /usr/share/java/asm.jar
// mode: -Drounds=10000
// mode: -Drounds=10000 -Dworkers=0
import static org.objectweb.asm.Opcodes.*;

import java.lang.instrument.*;
import java.lang.management.*;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.objectweb.asm.*;

/** Retransforms hot, inlined and library classes while threads use them and allocate. Without those, only the
 *  retransformations themselves can bring about the collections that free old versions. */
public class RetransformationStress implements ClassFileTransformer {
    static final int ROUNDS = Integer.getInteger("rounds", 100);
    static final Class<?>[] LIBRARY = {ArrayList.class, HashMap.class, Integer.class, Math.class, Object.class, String.class};
    static final long MEBIBYTE = 1 << 20;

    static Instrumentation instrumentation;
    /** The generation that is being installed, and the last that has been. */
    static volatile int begun, installed;
    static volatile boolean isOver;
    static final AtomicLong batches = new AtomicLong();

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Gives ours the generation, and changes all of the library's methods without changing what they do. */
    public byte[] transform(ClassLoader loader, String type, Class<?> redefined, ProtectionDomain domain, byte[] file) {
        if (redefined == null) return null;
        int generation = begun;
        ClassWriter writer = new ClassWriter(0);
        new ClassReader(file).accept(new ClassVisitor(ASM9, writer) {
            public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
                return new MethodVisitor(ASM9, super.visitMethod(access, name, descriptor, signature, thrown)) {
                    public void visitCode() {
                        if (loader == null && generation / 100 % 2 == 0) visitInsn(NOP);
                    }

                    public void visitLdcInsn(Object value) {
                        super.visitLdcInsn(loader != null && value.equals(-1_000_000) ? generation : value);
                    }
                };
            }
        }, 0);
        return writer.toByteArray();
    }

    static void require(boolean condition, String what) {
        if (!condition) {
            new AssertionError(what).printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    static void work() {
        Object[] kept = new Object[2000];
        for (int batch = 0; !isOver; batch++) {
            for (int i = 0; i < 200; i++) {
                int oldest = installed, outer = Outer.generation(), inner = Inner.generation(), newest = begun;
                require(oldest <= outer && outer <= inner && inner <= newest, "generations are out of order");
            }
            List<String> names = new ArrayList<>();
            Map<String, Integer> numbers = new HashMap<>();
            for (int i = 0; i < 20; i++) names.add(Integer.toString(Math.abs(-i)));
            names.forEach(name -> numbers.put(name, Integer.parseInt(name)));
            require(numbers.values().stream().mapToInt(it -> it).sum() == 190, "the library is wrong");
            kept[batch % kept.length] = new byte[4096];
            if (batches.incrementAndGet() % 16 == 0) LockSupport.parkNanos(500_000);
        }
    }

    static long residentBytes() throws Exception {
        return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) * 4096;
    }

    /** Metadata and code. */
    static long outsideHeap() {
        return ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed();
    }

    static void retransform(Class<?>... classes) throws Exception {
        begun++;
        instrumentation.retransformClasses(classes);
    }

    public static void main(String[] arguments) throws Exception {
        instrumentation.addTransformer(new RetransformationStress(), true);
        retransform(Outer.class, Inner.class);
        List<Thread> workers = new ArrayList<>();
        for (int i = 0; i < Integer.getInteger("workers", 2); i++) workers.add(new Thread(RetransformationStress::work));
        workers.forEach(Thread::start);
        long[] resident = new long[2], outside = new long[2];
        for (int round = 0; round < ROUNDS; round++) {
            // Now and then there is time for the optimizer to inline them.
            if (round % 1000 == 50 && !workers.isEmpty()) {
                for (long end = batches.get() + 3000; batches.get() < end; ) Thread.sleep(1);
            }
            if (round % 10 == 0) retransform(Outer.class, Inner.class, LIBRARY[round / 10 % LIBRARY.length]);
            else retransform(Outer.class, Inner.class);
            installed = begun;
            require(Outer.generation() == begun, "a new call runs an old body");
            if (round % 25 == 0) {
                int half = round < ROUNDS / 2 ? 0 : 1;
                resident[half] = Math.max(resident[half], residentBytes());
                outside[half] = Math.max(outside[half], outsideHeap());
            }
        }
        isOver = true;
        for (Thread worker : workers) worker.join();
        System.out.println("the results were right");
        // A short run is still warming up.
        require(ROUNDS < 5000 || outside[1] < outside[0] + 4 * MEBIBYTE, "metadata grows: " + Arrays.toString(outside));
        require(ROUNDS < 5000 || resident[1] < resident[0] + 24 * MEBIBYTE, "the process grows: " + Arrays.toString(resident));
        System.err.println("most bytes in each half: " + Arrays.toString(resident) + ", " + Arrays.toString(outside));
    }
}

class Outer {
    static int generation() {
        int own = -1_000_000;
        return Math.min(own, Inner.generation());
    }
}

class Inner {
    static int generation() {
        return -1_000_000;
    }
}
