// vm: -Xmx32m
// mode: -XX:+VerifyHeap
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;

/** The four strengths of reference, in the order in which they let go. */
public class References {
    static volatile Object revived;
    static final Semaphore finalized = new Semaphore(0);

    static class Reviving {
        final int[] payload = {42};

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            revived = this;
            finalized.release();
        }
    }

    public static void main(String[] args) throws Exception {
        weak();
        interned();
        soft();
        finalThenPhantom();
        cleaner();
    }

    static void weak() throws Exception {
        var queue = new ReferenceQueue<Object>();
        Object kept = new Object();
        var toKept = new WeakReference<>(kept, queue);
        var toLost = new WeakReference<>(new Object(), queue);
        var interned = new WeakReference<>(new StringBuilder("never").append(" a literal").toString().intern());
        System.gc();
        System.out.println("weak: " + (toKept.get() == kept) + " " + toLost.get() + " " + interned.get());
        System.out.println("enqueued: " + (queue.remove() == toLost) + ", then " + queue.poll());
    }

    static void interned() {
        var kept = new ArrayList<String>();
        for (int i = 0; i < 300_000; i++) {
            String string = Integer.toString(i).repeat(8).intern();
            if (i % 100 == 0) kept.add(string);
        }
        System.out.println("interned: " + kept.stream().allMatch(it -> new String(it).intern() == it));
    }

    static void soft() {
        var recent = new SoftReference<>(new byte[1000]);
        System.gc();
        System.out.println("soft survives with room: " + (recent.get() != null));
        var cache = new ArrayList<SoftReference<byte[]>>();
        for (int i = 0; i < 400; i++) cache.add(new SoftReference<>(new byte[256 << 10]));
        System.out.println("soft yields to need: " + cache.stream().anyMatch(it -> it.get() == null));
    }

    static void finalThenPhantom() throws Exception {
        var queue = new ReferenceQueue<Object>();
        Object object = new Reviving();
        var weak = new WeakReference<>(object);
        var phantom = new PhantomReference<>(object, queue);
        object = null;
        System.gc();
        finalized.acquire();
        System.out.println("revived: " + ((Reviving) revived).payload[0] + " " + weak.get() + " " + queue.poll());
        revived = null;
        Reference<?> found;
        do System.gc(); while ((found = queue.remove(20)) == null);
        System.out.println("phantom: " + (found == phantom) + ", finalized again: " + finalized.tryAcquire());
    }

    static void cleaner() throws Exception {
        var cleaned = new CountDownLatch(100);
        Cleaner cleaner = Cleaner.create();
        for (int i = 0; i < 100; i++) cleaner.register(new Object(), cleaned::countDown);
        System.gc();
        System.out.println("cleaned: " + cleaned.await(60, TimeUnit.SECONDS));
    }
}
