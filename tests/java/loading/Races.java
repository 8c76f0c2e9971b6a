// Threads that load a circle from several ends all fail, and threads that resolve one constant share one outcome.
// mode: -Dstrict=true
// classpath: /usr/share/java/asm.jar
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.objectweb.asm.*;

public class Races implements Opcodes {
    /** No thread defines its class before each holds the lock of its own. */
    static class Circle extends ClassLoader {
        static { registerAsParallelCapable(); }
        final int length;
        final CountDownLatch locked;

        Circle(int length) {
            this.length = length;
            locked = new CountDownLatch(length);
        }

        @Override protected Class<?> findClass(String name) {
            locked.countDown();
            try { locked.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
            ClassWriter writer = new ClassWriter(0);
            String next = "C" + (Integer.parseInt(name.substring(1)) + 1) % length;
            writer.visit(V11, ACC_PUBLIC, name, null, next, null);
            byte[] bytes = writer.toByteArray();
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static final AtomicInteger attempts = new AtomicInteger();
    static final Semaphore arrived = new Semaphore(0), resume = new Semaphore(0);
    static volatile boolean slowFails;

    /** Holds the first attempt back, and fails it or the second. */
    static boolean succeeds() {
        boolean slow = attempts.getAndIncrement() == 0;
        if (slow) { arrived.release(); resume.acquireUninterruptibly(); }
        return slow != slowFails;
    }

    public static Object constant(MethodHandles.Lookup lookup, String name, Class<?> type) {
        if (!succeeds()) throw new IllegalStateException();
        return "made";
    }

    public static CallSite site(MethodHandles.Lookup lookup, String name, MethodType type) {
        return new ConstantCallSite(MethodHandles.constant(Object.class, constant(lookup, name, null)));
    }

    static class Flaky extends ClassLoader {
        static { registerAsParallelCapable(); }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.equals("Wanted")) return super.loadClass(name, resolve);
            if (!succeeds()) throw new ClassNotFoundException(name);
            ClassWriter writer = new ClassWriter(0);
            writer.visit(V11, ACC_PUBLIC, name, null, "java/lang/Object", null);
            return define(writer);
        }

        Class<?> define(ClassWriter writer) {
            byte[] bytes = writer.toByteArray();
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static Class<?> userOf(String kind) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V11, ACC_PUBLIC, "User", null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "get", "()Ljava/lang/Object;", null, null);
        String start = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";
        switch (kind) {
            case "class" -> code.visitLdcInsn(Type.getObjectType("Wanted"));
            case "method type" -> code.visitLdcInsn(Type.getMethodType("(LWanted;)V"));
            case "dynamic constant" -> code.visitLdcInsn(new ConstantDynamic("c", "Ljava/lang/Object;",
                new Handle(H_INVOKESTATIC, "Races", "constant", start + "Ljava/lang/Class;)Ljava/lang/Object;", false)));
            default -> code.visitInvokeDynamicInsn("s", "()Ljava/lang/Object;",
                new Handle(H_INVOKESTATIC, "Races", "site", start + "Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;", false));
        }
        code.visitInsn(ARETURN);
        code.visitMaxs(0, 0);
        return new Flaky().define(writer);
    }

    static Future<String> start(Callable<?> action) {
        FutureTask<String> task = new FutureTask<>(() -> {
            try {
                return action.call().toString();
            } catch (java.lang.reflect.InvocationTargetException e) {
                return e.getCause().getClass().getSimpleName();
            } catch (LinkageError e) {
                return e.getClass().getSimpleName();
            }
        });
        new Thread(task).start();
        return task;
    }

    public static void main(String[] args) throws Exception {
        for (int length = 1; length <= 4; length++) {
            Circle loader = new Circle(length);
            List<Future<String>> results = new ArrayList<>();
            for (int i = 0; i < length; i++) {
                String name = "C" + i;
                results.add(start(() -> loader.loadClass(name)));
            }
            for (Future<String> result : results) System.out.println(length + ": " + result.get());
        }
        for (String kind : List.of("class", "method type", "dynamic constant", "call site")) {
            for (boolean fails : new boolean[] {false, true}) {
                slowFails = fails;
                attempts.set(0);
                var get = userOf(kind).getMethod("get");
                Future<String> slow = start(() -> get.invoke(null));
                arrived.acquire();
                String fast = start(() -> get.invoke(null)).get();
                resume.release();
                List<String> outcomes = List.of(fast, slow.get(), start(() -> get.invoke(null)).get());
                // HotSpot keeps JVMS 5.4.3 only for classes and call sites, so the rest are checked without it.
                System.out.println(kind + ": " + (kind.equals("class") || kind.equals("call site") ? outcomes : fast));
                if (Boolean.getBoolean("strict") && Set.copyOf(outcomes).size() > 1) throw new AssertionError(outcomes);
            }
        }
    }
}
