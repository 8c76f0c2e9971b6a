// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// needs: compiler
// jdk: 8

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.security.Security;
import java.security.Signature;
import java.security.spec.AlgorithmParameterSpec;
import java.util.Arrays;
import java.util.Random;
import javax.crypto.Cipher;
import javax.crypto.KeyAgreement;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Each cipher, digest and curve that the release has, on many lengths and offsets, in pieces and in place. */
public class Cryptography {
    static final Random random = new Random(1);
    static long checksum;

    static void note(byte[] bytes) {
        for (byte value : bytes) {
            checksum = checksum * 33 + value;
        }
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        if (random.nextInt(8) == 0) {
            Arrays.fill(bytes, (byte) -1);
        } else {
            random.nextBytes(bytes);
        }
        return bytes;
    }

    static int length(int round) {
        return round % 100 == 99 ? 140_000 + random.nextInt(200_000) : round % 3 == 0 ? random.nextInt(5000) : round;
    }

    static void digest(String name, int length) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(name);
        byte[] data = bytes(length + 3);
        int first = random.nextInt(length + 1) / 4;
        digest.update(data, 3, first);
        digest.update(data, 3 + first, length - first);
        note(digest.digest());
    }

    static AlgorithmParameterSpec start(String name, int length) {
        byte[] counter = bytes(name.startsWith("AES") ? 16 : name.startsWith("ChaCha20") ? 12 : 8);
        // So that the counter carries.
        Arrays.fill(counter, length % counter.length, counter.length - 1, (byte) -1);
        if (name.contains("GCM")) {
            return new GCMParameterSpec(128, length % 2 == 0 ? counter : bytes(12));
        }
        return name.contains("ECB") ? null : new IvParameterSpec(counter);
    }

    static void cipher(String name, int length) throws Exception {
        String family = name.split("[/-]")[0];
        SecretKeySpec key = new SecretKeySpec(bytes(family.equals("AES") ? 16 + 8 * (length % 3) : 32), family);
        AlgorithmParameterSpec start = start(name, length);
        Cipher sealing = Cipher.getInstance(name), opening = Cipher.getInstance(name);
        sealing.init(Cipher.ENCRYPT_MODE, key, start);
        opening.init(Cipher.DECRYPT_MODE, key, start);
        if (name.contains("GCM") || name.contains("Poly1305")) {
            byte[] header = bytes(length % 700);
            sealing.updateAAD(header);
            opening.updateAAD(header);
        }
        byte[] data = bytes(length), sealed = new byte[sealing.getOutputSize(length)];
        int first = random.nextInt(length + 1) / 2, done = sealing.update(data, 0, first, sealed);
        sealing.doFinal(data, first, length - first, sealed, done);
        note(sealed);
        int from = random.nextInt(40), to = random.nextBoolean() ? from : random.nextInt(40);
        byte[] shared = new byte[sealed.length + 80];
        System.arraycopy(sealed, 0, shared, from, sealed.length);
        if (length % 5 == 0) {
            ByteBuffer opened = ByteBuffer.allocateDirect(shared.length);
            opening.doFinal(ByteBuffer.wrap(sealed), opened);
            ((ByteBuffer) opened.flip()).get(shared, to, length);
        } else {
            opening.doFinal(shared, from, sealed.length, shared, to);
        }
        // Some releases overwrite input that they have not read.
        if (to <= from && !Arrays.equals(data, Arrays.copyOfRange(shared, to, to + length))) {
            throw new AssertionError(name + " " + length);
        }
    }

    static SecureRandom seeded() throws GeneralSecurityException {
        SecureRandom seeded = SecureRandom.getInstance("SHA1PRNG");
        seeded.setSeed(random.nextLong());
        return seeded;
    }

    static KeyPair keys(String name) throws Exception {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(name);
        generator.initialize(name.equals("EC") ? 256 : name.equals("RSA") ? 1024 : 255, seeded());
        return generator.generateKeyPair();
    }

    static void sign(String family, String name) throws Exception {
        KeyPair keys = keys(family);
        Signature signature = Signature.getInstance(name);
        signature.initSign(keys.getPrivate(), seeded());
        byte[] signed = signature.sign();
        note(signed);
        signature.initVerify(keys.getPublic());
        checksum += signature.verify(signed) ? 1 : 0;
    }

    static void agree(String family, String name) throws Exception {
        KeyAgreement agreement = KeyAgreement.getInstance(name);
        agreement.init(keys(family).getPrivate());
        agreement.doPhase(keys(family).getPublic(), true);
        note(agreement.generateSecret());
    }

    interface Round {
        void run(int length) throws Exception;
    }

    static void repeat(String service, String name, int rounds, Round round) throws Exception {
        if (Security.getProviders(service + "." + name.split("/")[0]) != null) {
            for (int count = 0; count < rounds; count++) {
                round.run(length(count));
            }
            System.out.println(name + " " + checksum);
        }
    }

    public static void main(String[] args) throws Exception {
        for (String name : "MD2 MD5 SHA-1 SHA-224 SHA-256 SHA-384 SHA-512 SHA3-224 SHA3-256 SHA3-512".split(" ")) {
            repeat("MessageDigest", name, name.equals("MD2") ? 90 : 300, length -> digest(name, length));
        }
        for (String mode : "GCM/NoPadding CTR/NoPadding CBC/PKCS5Padding ECB/PKCS5Padding CFB/NoPadding".split(" ")) {
            repeat("Cipher", "AES/" + mode, 300, length -> cipher("AES/" + mode, length));
            if (!mode.startsWith("GCM")) {
                repeat("Cipher", "Blowfish/" + mode, 40, length -> cipher("Blowfish/" + mode, length));
            }
        }
        repeat("Cipher", "ChaCha20-Poly1305", 400, length -> cipher("ChaCha20-Poly1305", length));
        repeat("Signature", "SHA256withRSA", 3, length -> sign("RSA", "SHA256withRSA"));
        // Up to 11 these curves are native code with its own source of chance.
        if (Security.getProviders("Signature.Ed25519") != null) {
            repeat("Signature", "SHA256withECDSA", 10, length -> sign("EC", "SHA256withECDSA"));
            repeat("KeyAgreement", "ECDH", 5, length -> agree("EC", "ECDH"));
        }
        repeat("KeyAgreement", "X25519", 30, length -> agree("X25519", "X25519"));
    }
}
