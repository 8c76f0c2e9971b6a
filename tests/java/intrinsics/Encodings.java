// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// needs: compiler
// jdk: 11

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/** Checksums and Base64 on each length, and on bad input. */
public class Encodings {
    static final Random random = new Random(1);
    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(500_000);
    static long checksum;

    static void note(Object... values) {
        checksum = checksum * 31 + Arrays.deepHashCode(values);
    }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException thrown) {
            note(thrown.getClass().getName(), thrown instanceof IllegalArgumentException ? thrown.getMessage() : "");
        }
    }

    static void sums(byte[] data, int from) {
        for (Checksum sum : new Checksum[] {new Adler32(), new CRC32(), new CRC32C()}) {
            sum.update(data.length);
            sum.update(data, from, data.length - from);
            sum.update(DIRECT.clear().put(data).flip().position(from));
            attempt(() -> sum.update(data, from + 1, data.length - from));
            note(sum.getValue());
        }
    }

    static void base64(byte[] data, Base64.Encoder encoder, Base64.Decoder decoder) {
        byte[] text = (data.length % 4 == 0 ? encoder.withoutPadding() : encoder).encode(data);
        note(text, decoder.decode(text), encoder.encode(ByteBuffer.wrap(data, 1, data.length - 1)).array());
        byte[] room = new byte[data.length + 70], same = text.clone();
        note(decoder.decode(text, room), room, decoder.decode(same, same), same);
        attempt(() -> decoder.decode(text, new byte[data.length - 1]));
        text[random.nextInt(text.length)] = (byte) random.nextInt();
        attempt(() -> note(decoder.decode(text)));
    }

    public static void main(String[] args) {
        for (int round = 1; round <= 1500; round++) {
            byte[] data = new byte[round % 300 == 0 ? 400_000 + round : round % 2 == 0 ? round : 1 + round % 130];
            random.nextBytes(data);
            if (round % 7 == 0 || round == 900) {
                Arrays.fill(data, (byte) -1);
            }
            sums(data, random.nextInt(Math.min(data.length, 9)));
            base64(data, Base64.getEncoder(), Base64.getDecoder());
            base64(data, Base64.getUrlEncoder(), Base64.getUrlDecoder());
            base64(data, Base64.getMimeEncoder(), Base64.getMimeDecoder());
            if (round % 300 == 0) {
                System.out.println(checksum);
            }
        }
    }
}
