// agent: native
// jdk: 25

import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** What each heap walk says of a small graph of tagged objects. HotSpot numbers fields as specified only since 23. */
public class HeapWalks {
    interface Top { int P = 1; }
    interface Left extends Top { long Q = Long.parseLong("2"); }

    static class Base implements Left {
        static Object shared = new Object();
        short width = (short) (Q - 5);
        Object self = this;
    }

    static class Node extends Base implements Top {
        static double ratio = 0.5;
        Object[] elements = {null, new char[] {'a', 'b'}, new String("h\u20acllo")};
        WeakReference<Object> weak = new WeakReference<>(shared);
        boolean flag = true;
        Node next;
    }

    static class Link { Link next; }

    static native void tag(Object object, long tag);
    static native String follow(Object start, int filter, Class<?> only);
    static native String iterate(int filter, Class<?> only);
    static native String olderWalks(Object start, Class<?> only);
    static native String roots(Object global);
    static native int countReachable(Object start, Class<?> only, int abortAt, boolean prunes);
    static native void tryBadArguments(Object noClass);

    static final int SKIP_TAGGED = 4, SKIP_UNTAGGED = 8, SKIP_CLASS_TAGGED = 16, SKIP_CLASS_UNTAGGED = 32;

    public static void main(String[] arguments) throws Exception {
        Node node = new Node();
        Object[] tagged = {node, node.elements, node.elements[1], node.elements[2], Base.shared, node.weak, Node.class, Base.class, Left.class};
        for (int i = 0; i < tagged.length; i++) tag(tagged[i], i + 1);
        show("followed", follow(node, SKIP_UNTAGGED, null));
        show("followed to nodes", follow(node, 0, Node.class));
        show("iterated", iterate(SKIP_UNTAGGED, null));
        show("of tagged classes", iterate(SKIP_CLASS_UNTAGGED, null));
        show("untagged nodes", iterate(SKIP_TAGGED, Node.class));
        show("nodes of untagged classes", iterate(SKIP_CLASS_TAGGED, Node.class));
        show("exactly bases", iterate(0, Base.class));
        show("older", olderWalks(node, Base.class));
        for (Object object : tagged) tag(object, 0);

        Link chain = null;
        for (int i = 0; i < 300_000; i++) {
            Link link = new Link();
            link.next = chain;
            chain = link;
        }
        System.out.println("a long chain: " + countReachable(chain, Link.class, -1, false));
        System.out.println("aborted: " + countReachable(chain, Link.class, 10, false));
        System.out.println("pruned: " + countReachable(chain, Link.class, -1, true));

        CountDownLatch started = new CountDownLatch(1);
        Thread parked = Thread.ofVirtual().start(() -> holdDeep(200, started));
        started.await();
        while (parked.getState() != Thread.State.WAITING) Thread.yield();
        tag(parked, 50);
        Thread mounted = Thread.ofVirtual().unstarted(HeapWalks::holdAndWalk);
        tag(mounted, 51);
        mounted.start();
        mounted.join();
        tryBadArguments(node);
    }

    static int holdDeep(int depth, CountDownLatch started) {
        Object held = new Object();
        if (depth % 200 == 0) tag(held, 100 + depth);
        if (depth > 0) return holdDeep(depth - 1, started) + held.hashCode();
        started.countDown();
        while (started != null) LockSupport.park();
        return held.hashCode();
    }

    static void holdAndWalk() {
        Object held = new Object();
        tag(held, 101);
        show("roots", roots(new Object()));
        tag(held, 0);
    }

    static void show(String title, String lines) {
        System.out.println(title + ":");
        Arrays.stream(lines.split("\n")).sorted().forEach(line -> System.out.println("  " + line));
    }
}
