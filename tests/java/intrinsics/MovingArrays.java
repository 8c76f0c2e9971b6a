// vm: -Xmx256m
// mode: -XX:BaselineThreshold=1 -XX:+VerifyHeap
// mode: -XX:BaselineThreshold=1 -XX:StressDiscard=500
// needs: compiler
// jdk: 17

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.zip.Adler32;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Library methods work on long, young arrays while another thread collects and asks for their stack. */
public class MovingArrays {
    static volatile boolean isOver;

    static long round(Random random, int length) throws Exception {
        byte[] data = new byte[length];
        random.nextBytes(data);
        long[] numbers = random.longs(length / 8).toArray();
        Arrays.sort(numbers);
        for (String name : new String[] {"AES/CTR/NoPadding", "AES/CBC/PKCS5Padding", "ChaCha20-Poly1305"}) {
            Cipher cipher = Cipher.getInstance(name);
            boolean isAes = name.startsWith("AES");
            var key = new SecretKeySpec(Arrays.copyOf(data, 32), isAes ? "AES" : "ChaCha20");
            cipher.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(new byte[isAes ? 16 : 12]));
            data = cipher.doFinal(data);
        }
        Adler32 sum = new Adler32();
        sum.update(Base64.getDecoder().decode(Base64.getEncoder().encode(data)));
        sum.update(MessageDigest.getInstance("SHA3-256").digest(data.clone()));
        return sum.getValue() + Arrays.hashCode(numbers);
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        for (int count = 0; count < 60; count++) {
            round(random, 1000);
        }
        Thread worker = Thread.currentThread(), disturber = new Thread(() -> {
            while (!isOver) {
                worker.getStackTrace();
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(500_000);
            }
        });
        disturber.start();
        for (int count = 0; count < 4; count++) {
            System.out.println(round(random, 2_000_000 + count));
        }
        isOver = true;
    }
}
