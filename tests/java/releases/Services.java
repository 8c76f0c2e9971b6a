// jdk: 8
// javac: -XDignore.symbol.file -nowarn
// mode: -XX:BaselineThreshold=1
import java.io.*;
import java.lang.invoke.*;
import java.lang.management.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.net.*;
import java.nio.*;
import java.security.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.function.*;
import java.util.zip.*;

/** What each release's library asks of the VM in a way of its own. */
public class Services {
    public static void main(String[] args) throws Throwable {
        interrupts();
        privileges();
        references();
        handles();
        memory();
        texts();
        exceptions();
        sockets();
        archives();
        beans();
        enums();
    }

    static void interrupts() throws Exception {
        Thread.currentThread().interrupt();
        System.out.println(Thread.currentThread().isInterrupted() + " " + Thread.interrupted() + " " + Thread.interrupted());
        Thread sleeper = new Thread(() -> {
            try {
                Thread.sleep(60_000);
            } catch (InterruptedException e) {
                System.out.println("woken " + Thread.currentThread().isInterrupted());
            }
        });
        System.out.println(sleeper.isAlive() + " " + Thread.activeCount());
        sleeper.start();
        sleeper.interrupt();
        sleeper.join();
        System.out.println(sleeper.isAlive());
    }

    static void privileges() {
        System.out.println(AccessController.doPrivileged((PrivilegedAction<String>) () -> "plain"));
        for (Exception thrown : new Exception[] {new IOException("checked"), new IllegalStateException("unchecked")}) {
            try {
                AccessController.doPrivileged((PrivilegedExceptionAction<String>) () -> {
                    throw thrown;
                });
            } catch (Exception e) {
                System.out.println(e);
            }
        }
        AccessControlContext powerless = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, null)});
        AccessController.doPrivileged((PrivilegedAction<Void>) () -> {
            System.out.println("restricted " + may(new PropertyPermission("java.version", "read")));
            return null;
        }, powerless);
        System.out.println(may(new PropertyPermission("java.version", "read")) + " " + may(new AllPermission()));
    }

    static boolean may(Permission permission) {
        try {
            AccessController.checkPermission(permission);
            return true;
        } catch (SecurityException e) {
            return false;
        }
    }

    static final CountDownLatch FINALIZED = new CountDownLatch(1);

    static void references() throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Set<Reference<?>> waiting = new HashSet<>();
        for (int i = 0; i < 100; i++) {
            waiting.add(i % 2 == 0 ? new WeakReference<>(new Object(), queue) : new PhantomReference<>(new Object(), queue));
        }
        new Object() {
            @Override
            protected void finalize() {
                FINALIZED.countDown();
            }
        };
        System.gc();
        while (!waiting.isEmpty()) {
            waiting.remove(queue.remove());
        }
        FINALIZED.await();
        System.out.println("all enqueued");
    }

    private int secret = 7;

    private int twice(int value) {
        return 2 * value * secret;
    }

    static void handles() throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandle twice = lookup.findVirtual(Services.class, "twice", MethodType.methodType(int.class, int.class));
        MethodHandle bound = MethodHandles.filterReturnValue(twice.bindTo(new Services()), twice.bindTo(new Services()));
        long sum = 0;
        for (int i = 0; i < 1000; i++) {
            sum += (int) bound.invokeExact(i);
        }
        IntUnaryOperator lambda = new Services()::twice;
        MethodHandle forName = lookup.findStatic(Class.class, "forName", MethodType.methodType(Class.class, String.class));
        System.out.println(sum + " " + lambda.applyAsInt(3) + " " + forName.invoke("Services"));
        Method method = Services.class.getDeclaredMethod("twice", int.class);
        for (int i = 0; i < 100; i++) {
            sum += (Integer) method.invoke(new Services(), i);
        }
        System.out.println(sum + " " + int[].class.getComponentType() + " " + String.class.getComponentType());
    }

    static void memory() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(64);
        for (int i = 0; i < 300; i++) {
            buffer.putLong(0, i * 0x0102030405L).put(8, (byte) i).putChar(10, (char) -i).putDouble(16, i);
        }
        int[] swapped = new int[8];
        buffer.asIntBuffer().get(swapped);
        System.out.println(buffer.getLong(0) + " " + buffer.get(8) + " " + (int) buffer.getChar(10) + Arrays.toString(swapped));
        AtomicReference<String> reference = new AtomicReference<>("a");
        reference.lazySet("b");
        System.out.println(reference.compareAndSet("b", "c") + reference.get() + new AtomicLong(1).addAndGet(1L << 40));
    }

    static void texts() {
        for (String text : new String[] {"", "plain", "caf\u00e9", "\u4e16\u754c"}) {
            System.out.println((new String(text).intern() == text) + " " + text.hashCode() + " " + text.length());
        }
        System.out.println(String.class.getPackage());
    }

    static void exceptions() {
        int[] three = new int[3];
        List<Runnable> failures = Arrays.asList(
                () -> three[5]++, () -> ((Integer) (Object) "text").intValue(), () -> System.arraycopy(three, 2, three, 0, 2));
        for (Runnable failure : failures) {
            try {
                failure.run();
            } catch (RuntimeException e) {
                System.out.println(e + " " + Arrays.toString(e.getStackTrace()));
            }
        }
    }

    static void sockets() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort());
                Socket served = server.accept()) {
            client.setTcpNoDelay(true);
            client.getOutputStream().write(new byte[] {4, 2});
            client.shutdownOutput();
            InputStream in = served.getInputStream();
            System.out.println(in.read() + " " + in.available() + " " + in.read() + " " + in.read() + " " + client.getTcpNoDelay());
        }
    }

    static void archives() throws IOException {
        try (ZipOutputStream out = new ZipOutputStream(new FileOutputStream("a.zip"))) {
            out.putNextEntry(new ZipEntry("entry"));
            out.write(new byte[1000]);
        }
        try (ZipFile zip = new ZipFile(new File("a.zip"), ZipFile.OPEN_READ | ZipFile.OPEN_DELETE)) {
            System.out.println(zip.getEntry("entry").getSize() + " " + zip.getInputStream(zip.getEntry("entry")).read());
        }
        System.out.println(new File("a.zip").exists());
    }

    enum Suit { CLUBS, HEARTS }

    enum Broken {
        ONLY(Integer.parseInt("no number"));

        Broken(int number) {}
    }

    static void enums() throws Exception {
        System.out.println(EnumSet.allOf(Suit.class) + " " + Arrays.asList((Object[]) Suit.class.getMethod("values").invoke(null)));
        try {
            Suit.class.getMethod("values").invoke(null, "too many");
        } catch (IllegalArgumentException refused) {
            System.out.println("takes no arguments");
        }
        try {
            EnumSet.allOf(Broken.class);
        } catch (ExceptionInInitializerError e) {
            System.out.println(e.getCause());
        }
    }

    static void beans() throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        ThreadInfo own = threads.getThreadInfo(new long[] {Thread.currentThread().getId()}, true, true)[0];
        System.out.println(own.getThreadName() + " " + own.getThreadState() + " " + (threads.getCurrentThreadCpuTime() > 0));
        System.out.println(threads.findDeadlockedThreads() + " " + ManagementFactory.getRuntimeMXBean().getSpecVersion());
        System.out.println(ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() > 0);
        System.out.println(ManagementFactory.getGarbageCollectorMXBeans().stream().anyMatch(it -> it.getCollectionCount() > 0));
        System.out.println(ManagementFactory.getMemoryPoolMXBeans().stream().allMatch(it -> it.getUsage() != null));
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments() != null);
        javax.management.MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        javax.management.ObjectName commands = new javax.management.ObjectName("com.sun.management:type=DiagnosticCommand");
        System.out.println(Arrays.stream(server.getMBeanInfo(commands).getOperations())
                .filter(it -> it.getName().equals("threadPrint")).map(it -> it.getDescriptor().getFieldValue("dcmd.name"))
                .findAny().get());
        System.out.println(server.invoke(commands, "vmSystemProperties", null, null).toString().contains("java.home"));
    }
}
