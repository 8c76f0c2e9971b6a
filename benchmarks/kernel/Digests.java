import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** The library's arithmetic kernels: AES-GCM, SHA-256, CRC32 and big powers. */
public class Digests {
    public static void main(String[] args) throws Exception {
        byte[] block = new byte[16 << 10], nonce = new byte[12];
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        CRC32 checksum = new CRC32();
        for (int i = 0; i < 15_000; i++) {
            nonce[0] = (byte) i;
            nonce[1] = (byte) (i >> 8);
            cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"), new GCMParameterSpec(128, nonce));
            byte[] sealed = cipher.doFinal(block);
            digest.update(sealed);
            checksum.update(sealed);
        }
        BigInteger modulus = BigInteger.ONE.shiftLeft(2048).subtract(BigInteger.valueOf(1557));
        BigInteger value = new BigInteger(1, digest.digest());
        for (int i = 0; i < 150; i++) {
            value = value.modPow(modulus.shiftRight(i + 1), modulus).add(BigInteger.TEN);
        }
        System.out.println(checksum.getValue() + " " + value.hashCode());
    }
}
