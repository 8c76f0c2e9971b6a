// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=300 -XX:UseAVX=0
// jdk: 17

import static java.nio.charset.StandardCharsets.*;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** The library methods that optimized code replaces, on many lengths and offsets, and at last on bad arguments. */
public class Routines {
    static final Random random = new Random(1);
    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(500);
    static long checksum;

    interface Round {
        void run(int length) throws Exception;
    }

    static void note(long... values) {
        for (long value : values) {
            checksum = checksum * 31 + value;
        }
    }

    static void note(byte[] bytes) {
        for (byte value : bytes) {
            checksum = checksum * 33 + value;
        }
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    static String text(int length) {
        char[] chars = new char[length];
        for (int at = 0; at < length; at++) {
            chars[at] = (char) ('a' + random.nextInt(3));
        }
        if (length > 0) {
            chars[random.nextInt(length)] = "ab\u007f\u0080\u00ff\u0100\uffff".charAt(random.nextInt(7));
        }
        return new String(chars);
    }

    static void strings(int length) {
        String a = text(length), b = a.substring(0, length - random.nextInt(length + 1) / 4);
        String c = b + text(length - b.length()), key = text(1 + length % 5);
        note(a.equals(c) ? 1 : 0, a.compareTo(b), b.compareTo(a), a.compareTo(c), c.hashCode(), a.repeat(3).indexOf(key));
        note(a.indexOf(key, length / 2 - 2), a.indexOf('\u00ff'), a.indexOf('c', length / 2), (a + '\u20ac').hashCode());
        note(Arrays.hashCode(a.toCharArray()), new String(a.getBytes(UTF_8), UTF_8).compareTo(c));
        note(a.getBytes(ISO_8859_1));
        for (var charset : Arrays.asList(UTF_8, ISO_8859_1, US_ASCII)) {
            note(charset.encode(java.nio.CharBuffer.wrap(a.toCharArray())).hashCode());
        }
    }

    static void arrays(int length) {
        byte[] a = bytes(length + 1), b = a.clone();
        int[] ints = random.ints(length + 1).toArray(), others = ints.clone();
        b[random.nextInt(length + 1)] ^= length & 1;
        others[random.nextInt(length + 1)] += length % 3 << 24;
        note(Arrays.mismatch(a, b), Arrays.compare(a, 1, length + 1, b, 1, length + 1), Arrays.mismatch(ints, others));
        note(Arrays.hashCode(a), Arrays.hashCode(ints));
        DIRECT.clear().put(a).position(length / 3).compact().put(7, DIRECT, 0, length).get(0, b);
        note(b);
    }

    static void numbers(int length) {
        BigInteger a = new BigInteger(1 + 7 * length, random), b = new BigInteger(40 + random.nextInt(900), random);
        BigInteger ones = BigInteger.ONE.shiftLeft(32 * (2 + length % 30)).subtract(BigInteger.ONE);
        note(a.multiply(b).add(a.multiply(a)).add(ones.pow(2)).toByteArray());
        note(a.modPow(BigInteger.valueOf(77 + length), length % 4 == 0 ? ones : b.setBit(0)).toByteArray());
    }

    static void digests(int length) throws Exception {
        byte[] data = bytes(length + 3);
        for (String name : new String[] {"SHA-1", "SHA-224", "SHA-256"}) {
            MessageDigest digest = MessageDigest.getInstance(name);
            digest.update(data, 3, length);
            note(digest.digest());
        }
        for (Checksum sum : new Checksum[] {new CRC32(), new CRC32C()}) {
            sum.update(length);
            sum.update(data, 2, length);
            note(sum.getValue());
        }
    }

    static void ciphers(int length) throws Exception {
        SecretKeySpec key = new SecretKeySpec(bytes(16 + 8 * (length % 3)), "AES");
        byte[] counter = bytes(16), data = bytes(length);
        Arrays.fill(counter, length % 16, 16, (byte) -1);
        for (String mode : new String[] {"GCM/NoPadding", "CTR/NoPadding", "CBC/PKCS5Padding"}) {
            Cipher cipher = Cipher.getInstance("AES/" + mode);
            var start = mode.startsWith("GCM") ? new GCMParameterSpec(128, bytes(12)) : new IvParameterSpec(counter);
            cipher.init(Cipher.ENCRYPT_MODE, key, start);
            byte[] sealed = new byte[cipher.getOutputSize(length)];
            int done = cipher.update(data, 0, length / 7, sealed);
            cipher.doFinal(data, length / 7, length - length / 7, sealed, done);
            note(sealed);
            cipher.init(Cipher.DECRYPT_MODE, key, start);
            note(cipher.doFinal(sealed));
        }
    }

    static void repeat(String name, int rounds, Round round) throws Exception {
        for (int count = 0; count < rounds; count++) {
            round.run(count % 5 == 0 ? random.nextInt(400) : count % 70);
        }
        System.out.println(name + " " + checksum);
    }

    public static void main(String[] args) throws Exception {
        repeat("strings", 1500, Routines::strings);
        repeat("arrays", 1000, Routines::arrays);
        repeat("numbers", 400, Routines::numbers);
        repeat("digests", 500, Routines::digests);
        repeat("ciphers", 200, Routines::ciphers);

        note(Arrays.hashCode((int[]) null), ByteBuffer.allocateDirect(99).mismatch(ByteBuffer.allocate(100)));
        try {
            "abc".getChars(0, 3, new char[2], 0);
        } catch (IndexOutOfBoundsException expected) {
            System.out.println("out of bounds " + checksum);
        }
    }
}
