import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.SplittableRandom;

/**
 * Keeps about 1 GiB alive in the shape that the argument names, and changes it with a request every 3 microseconds.
 * Prints the second longest time, in milliseconds, that a request took.
 */
public class Stalls {
    static final int REQUESTS = 4_000_000;
    static final long PACE_NANOS = 3000;
    static final SplittableRandom RANDOM = new SplittableRandom(1);

    static final class Node {
        Node left, right;
        long a, b, c, d, e, f;
    }

    /** Values of many sizes, replaced at random. */
    static Runnable cache() {
        int count = 2_000_000;
        var map = new HashMap<Integer, byte[]>(2 * count);
        for (int key = 0; key < count; key++) {
            map.put(key, new byte[RANDOM.nextInt(900)]);
        }
        return () -> map.put(RANDOM.nextInt(count), new byte[RANDOM.nextInt(900)]);
    }

    /** One chain, which cannot be marked in parallel. */
    static Runnable queue() {
        var queue = new LinkedList<long[]>();
        for (int i = 0; i < 8_000_000; i++) {
            queue.add(new long[11]);
        }
        return () -> {
            for (int i = 0; i < 4; i++) {
                queue.add(queue.remove().clone());
            }
        };
    }

    /** Small objects that point anywhere, and are linked anew all the time. */
    static Runnable graph() {
        Node[] nodes = new Node[15_000_000];
        Arrays.setAll(nodes, index -> new Node());
        for (Node node : nodes) {
            node.left = nodes[RANDOM.nextInt(nodes.length)];
        }
        return () -> {
            Node one = nodes[RANDOM.nextInt(nodes.length)], other = nodes[RANDOM.nextInt(nodes.length)];
            one.left = other.left;
            other.left = one;
            for (int i = 0; i < 3; i++) {
                (nodes[RANDOM.nextInt(nodes.length)].right = new Node()).left = one;
            }
        };
    }

    /** Arrays of up to 4 MiB. */
    static Runnable buffers() {
        var buffers = new ArrayDeque<byte[]>();
        for (int i = 0; i < 512; i++) {
            buffers.add(new byte[RANDOM.nextInt(4 << 20)]);
        }
        return () -> {
            if (RANDOM.nextInt(2000) == 0) {
                buffers.remove();
                buffers.add(new byte[RANDOM.nextInt(4 << 20)]);
            }
        };
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Runnable request = (Runnable) Stalls.class.getDeclaredMethod(args[0]).invoke(null);
        long longest = 0, second = 0;
        for (int i = 0; i < REQUESTS; i++) {
            long began = System.nanoTime(), taken;
            request.run();
            while ((taken = System.nanoTime() - began) < PACE_NANOS) {
                Thread.onSpinWait();
            }
            second = Math.max(second, Math.min(longest, taken));
            longest = Math.max(longest, taken);
        }
        System.out.println(Math.round(second / 1e6));
    }
}
