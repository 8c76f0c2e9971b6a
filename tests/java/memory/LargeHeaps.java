// vm: -Xmx31g -XX:ObjectAlignmentInBytes=16
// mode: -Xmx100g -Xbatch
// mode: -Xmx100g -XX:+StressHighAddresses -Xbatch -XX:+UseCondCardMark -XX:+VerifyIR -XX:+VerifyHeap
// mode: -XX:+StressHighAddresses -XX:TieredStopAtLevel=1 -XX:+UseCondCardMark -XX:StressGC=50000
// mode: -Xmx1g -XX:ObjectAlignmentInBytes=8 -XX:+StressHighAddresses -Xbatch
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Each way in which code decodes a reference or sizes an object, with collections in between. */
public class LargeHeaps {
    static class Node {
        static Node latest;
        Node next;
        Object item;
        boolean isOdd;
        long weight;

        synchronized long weigh() {
            return weight + (isOdd ? 1 : 0);
        }
    }

    static final Node[] KEPT = new Node[512];
    static final AtomicReferenceArray<Object> SHARED = new AtomicReferenceArray<>(64);
    static final ByteBuffer OUTSIDE = ByteBuffer.allocateDirect(128);
    static MethodHandle weigh;

    public static void main(String[] arguments) throws Throwable {
        weigh = MethodHandles.lookup().findVirtual(Node.class, "weigh", MethodType.methodType(long.class));
        for (int phase = 0; phase < 4; phase++) {
            long sum = 0;
            for (int round = 0; round < 10_000; round++) {
                sum = sum * 31 + fields(round) + arrays(round) + library(round);
            }
            System.gc();
            System.out.println(sum + " " + weightOrNothing(null) + " " + weightOrNothing(Node.latest));
        }
    }

    static long fields(int round) throws Throwable {
        Node node = new Node(), earlier = KEPT[round * 7 % KEPT.length];
        node.isOdd = round % 2 == 1;
        node.weight = round;
        node.item = round % 300;
        KEPT[round % KEPT.length] = Node.latest = node;
        if (earlier == null) {
            return 0;
        }
        long before = earlier.next == null ? 0 : (long) weigh.invokeExact(earlier.next) + (Integer) earlier.item;
        earlier.next = node;
        earlier.item = -round;
        return before + weightOrNothing(earlier);
    }

    static long weightOrNothing(Node node) {
        try {
            return node.weight;
        } catch (NullPointerException expected) {
            return -1;
        }
    }

    static long arrays(int round) {
        byte[] bytes = new byte[round % 70];
        int[][] rows = new int[3][round % 9];
        long[] fixed = new long[3];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (i + round);
        }
        OUTSIDE.clear().put(bytes).flip();
        byte[] copy = bytes.clone();
        OUTSIDE.get(copy, copy.length / 2, copy.length / 2);
        for (byte each : copy) {
            fixed[each & 1] += each;
        }
        return fixed[0] * 3 + fixed[1] + fixed[2] + rows[2].length + Array.getLength(copy);
    }

    static long library(int round) {
        String text = "number " + round;
        Object old = SHARED.getAndSet(round % 64, text);
        boolean isSame = SHARED.compareAndSet(round % 64, text, new StringBuilder(text))
                && new WeakReference<>(text).refersTo(text)
                && System.identityHashCode(text) == System.identityHashCode(text)
                && CharSequence.class.isInstance(old);
        return isSame ? old.toString().hashCode() : 0;
    }
}
