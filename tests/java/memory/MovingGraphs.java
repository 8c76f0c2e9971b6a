// vm: -Xmx48m
// mode: -XX:+VerifyHeap -XX:ParallelGCThreads=4
// mode: -XX:StressGC=20000 -XX:ParallelGCThreads=1
import java.util.*;

/** Threads rewire long-lived graphs with new objects, by each kind of store, while collections move them. */
public class MovingGraphs {
    static final class Node implements Cloneable {
        final int value;
        final int hash = System.identityHashCode(this);
        final byte[] padding;
        Node next;

        Node(int value, int size) {
            this.value = value;
            padding = new byte[size];
            Arrays.fill(padding, (byte) value);
        }

        long sum() {
            if (hash != System.identityHashCode(this)) throw new AssertionError("the hash has changed");
            return value + (padding.length == 0 ? 0 : padding[padding.length - 1]) + (next == null ? 0 : next.value);
        }
    }

    static long rewire(int seed) {
        var random = new Random(seed);
        var table = new Node[20_000];
        Arrays.setAll(table, i -> new Node(i, 0));
        for (int step = 0; step < 60_000; step++) {
            int at = random.nextInt(table.length - 2);
            var fresh = new Node(step, random.nextInt(step % 500 == 0 ? 20_000 : 40));
            switch (step % 4) {
                case 0 -> table[at] = fresh;
                case 1 -> table[at].next = fresh;
                case 2 -> System.arraycopy(new Node[] {fresh, fresh}, 0, table, at, 2);
                default -> {
                    synchronized (fresh) {
                        table[at].next = new Node(new int[500].length, 1);
                    }
                }
            }
            if (step % 25_000 == 0) table = table.clone();
            if (step == 30_000) System.gc();
        }
        return Arrays.stream(table).mapToLong(Node::sum).sum();
    }

    public static void main(String[] args) throws Exception {
        var sums = new long[3];
        var threads = new ArrayList<Thread>();
        for (int i = 0; i < sums.length; i++) {
            int seed = i;
            threads.add(new Thread(() -> sums[seed] = rewire(seed)));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println(Arrays.toString(sums));

        Node list = null;
        for (int i = 0; i < 300_000; i++) {
            var head = new Node(i, 0);
            head.next = list;
            list = head;
        }
        System.gc();
        long total = 0;
        for (; list != null; list = list.next) total += list.sum();
        System.out.println("a long list: " + total);
    }
}
