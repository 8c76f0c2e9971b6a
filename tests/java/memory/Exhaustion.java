// vm: -Xmx24m -XX:MaxDirectMemorySize=4m
import java.nio.ByteBuffer;
import java.util.*;

/** Running out of memory in each way, and going on afterwards. */
public class Exhaustion {
    record Node(Node next, long a, long b) {}

    static Object held;

    public static void main(String[] args) {
        for (int round = 0; round < 2; round++) {
            attempt("one array", () -> held = new long[8 << 20]);
            attempt("nested arrays", () -> held = new int[4096][4096]);
            attempt("small objects", () -> {
                while (true) held = new Node((Node) held, 1, 2);
            });
            attempt("most of the heap", () -> {
                var blocks = new ArrayList<byte[]>();
                while (blocks.size() < 16 * 64) blocks.add(new byte[16 << 10]);
            });
        }
        attempt("longest array", () -> held = new byte[Integer.MAX_VALUE]);
        attempt("dropped direct buffers", () -> {
            for (int i = 0; i < 12; i++) ByteBuffer.allocateDirect(1 << 20);
        });
    }

    static void attempt(String what, Runnable action) {
        String outcome = "fits";
        try {
            action.run();
        } catch (OutOfMemoryError error) {
            held = null;
            outcome = error.getMessage().split(":")[0];
        }
        System.out.println(what + ": " + outcome);
    }
}
