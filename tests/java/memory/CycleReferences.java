// vm: -Xmx128m -XX:+ExplicitGCInvokesConcurrent -XX:SoftRefLRUPolicyMSPerMB=0 -XX:+IgnoreUnrecognizedVMOptions -XX:+UseG1GC -XX:MaxTenuringThreshold=0 -Xlog:gc:file=gc.log
// mode: -XX:+StressCycles -XX:+VerifyHeap
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.ref.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;

/** What cycles clear, finalize and unload, and what they must keep, with no full collection. */
public class CycleReferences {
    /** With so much, a full collection would not be short. */
    static final byte[][] BALLAST = new byte[24_000][1000];
    static volatile Mortal revived;

    static class Mortal {
        final int[] content = {42};

        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            revived = this;
        }
    }

    public static class Plugin implements IntSupplier {
        static final int[] CALLS = {0};

        public int getAsInt() {
            return ++CALLS[0] + "only in the plugin".length();
        }
    }

    static class Loader extends ClassLoader {
        IntSupplier plugin() throws Exception {
            try (InputStream in = getSystemResourceAsStream("CycleReferences$Plugin.class")) {
                byte[] bytes = in.readAllBytes();
                return (IntSupplier) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    public static void main(String[] args) throws Exception {
        System.gc();
        long before = fullCollections();
        weakAndSoft();
        finalAndPhantom();
        interned();
        loaders();
        System.out.println("full collections: " + (fullCollections() - before));
    }

    static void weakAndSoft() throws Exception {
        var kept = new ArrayList<int[]>();
        var references = new ArrayList<Reference<int[]>>();
        var queue = new ReferenceQueue<int[]>();
        for (int i = 0; i < 3000; i++) {
            kept.add(new int[] {i});
            references.add(i % 2 == 0 ? new WeakReference<>(kept.get(i), queue) : new SoftReference<>(kept.get(i), queue));
        }
        System.gc();
        for (int i = 0; i < 3000; i++) if (i % 3 != 0) kept.set(i, null);
        var due = new HashSet<Reference<?>>();
        collectUntil(() -> {
            for (Reference<?> next; (next = queue.poll()) != null; ) if (!due.add(next)) throw new AssertionError("twice");
            return due.size() == 2000;
        });
        int right = 0;
        for (int i = 0; i < 3000; i++) if (references.get(i).get() == kept.get(i)) right++;
        System.out.println(due.size() + " enqueued, " + right + " as they should be");
    }

    static void finalAndPhantom() throws Exception {
        Mortal[] holder = {new Mortal()};
        var weak = new WeakReference<>(holder[0].content);
        var phantom = new PhantomReference<>(holder[0], null);
        System.gc();
        holder[0] = null;
        collectUntil(() -> revived != null);
        System.gc();
        System.out.println("revived with " + revived.content[0] + ", weak " + weak.get() + ", phantom cleared " + phantom.refersTo(null));
        revived = null;
        System.out.println("then cleared: " + collectUntil(() -> phantom.refersTo(null)) + ", revived again: " + (revived != null));
    }

    /** Strings that only the table knows are looked up again while cycles mark and sweep. */
    static void interned() throws Exception {
        var kept = new String[4000];
        var collector = CompletableFuture.runAsync(() -> {
            for (int i = 0; i < 6; i++) System.gc();
        });
        int differing = 0;
        for (int round = 0; round < 8 || !collector.isDone(); round++) {
            for (int i = 0; i < kept.length; i++) {
                String name = "name " + i, canonical = name.intern();
                if (!canonical.equals(name) || kept[i] != null && kept[i] != canonical) differing++;
                kept[i] = (i + round / 2) % 3 == 0 ? canonical : null;
            }
            Thread.sleep(5);
        }
        var unused = new WeakReference<>(("unused " + kept.length).intern());
        System.out.println(differing + " strings differ, unused one cleared: " + collectUntil(() -> unused.refersTo(null)));
    }

    static void loaders() throws Exception {
        var plugins = new IntSupplier[40];
        var loaders = new ArrayList<WeakReference<ClassLoader>>();
        for (int i = 0; i < plugins.length; i++) {
            plugins[i] = new Loader().plugin();
            loaders.add(new WeakReference<>(plugins[i].getClass().getClassLoader()));
            for (int call = 0; call < 500; call++) plugins[i].getAsInt();
        }
        System.gc();
        var classes = ManagementFactory.getClassLoadingMXBean();
        long before = classes.getUnloadedClassCount();
        for (int i = 0; i < plugins.length; i += 2) plugins[i] = null;
        System.out.println("unloaded: " + collectUntil(() -> classes.getUnloadedClassCount() >= before + 20));
        collectUntil(() -> loaders.stream().filter(loader -> loader.refersTo(null)).count() == 20);
        int sum = new Loader().plugin().getAsInt();
        for (IntSupplier plugin : plugins) if (plugin != null) sum += plugin.getAsInt();
        System.out.println(loaders.stream().filter(loader -> loader.refersTo(null)).count() + " loaders gone, the others give " + sum);
    }

    static boolean collectUntil(BooleanSupplier condition) throws Exception {
        for (int i = 0; i < 50 && !condition.getAsBoolean(); i++) {
            System.gc();
            Thread.sleep(10);
        }
        return condition.getAsBoolean();
    }

    static long fullCollections() throws Exception {
        // That stress mode makes full collections of its own.
        if (ManagementFactory.getRuntimeMXBean().getInputArguments().toString().contains("StressGC")) return 0;
        return Files.readAllLines(Path.of("gc.log")).stream().filter(line -> line.contains("Pause Full")).count();
    }
}
