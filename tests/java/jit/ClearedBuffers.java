// needs: optimizer
// vm: -Xmx64m

/** A field that a loop clears before it allocates keeps nothing alive. */
public class ClearedBuffers {
    byte[] buffer;

    void renew(int rounds, int size) {
        for (int i = 0; i < rounds; i++) {
            buffer = null;
            buffer = new byte[size];
        }
    }

    public static void main(String[] args) {
        ClearedBuffers it = new ClearedBuffers();
        for (int round = 0; round < 20_000; round++) it.renew(40, 8);
        it.renew(1, 36 << 20);
        it.renew(3, 36 << 20);
        System.out.println(it.buffer.length);
    }
}
