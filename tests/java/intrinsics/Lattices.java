// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// needs: compiler
// jdk: 25

import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.spec.NamedParameterSpec;
import java.util.Arrays;
import javax.crypto.KEM;

/** ML-DSA and ML-KEM, from a seed. */
public class Lattices {
    static KeyPair keys(String name, SecureRandom random) throws Exception {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(name);
        generator.initialize(new NamedParameterSpec(name), random);
        return generator.generateKeyPair();
    }

    public static void main(String[] args) throws Exception {
        SecureRandom random = SecureRandom.getInstance("SHA1PRNG");
        random.setSeed(1);
        for (int round = 0; round < 150; round++) {
            KeyPair signing = keys("ML-DSA-" + new int[] {44, 65, 87}[round % 3], random), sealing = keys("ML-KEM-768", random);
            Signature signature = Signature.getInstance("ML-DSA");
            signature.initSign(signing.getPrivate(), random);
            byte[] signed = signature.sign();
            signature.initVerify(signing.getPublic());
            byte[] secret = KEM.getInstance("ML-KEM").newEncapsulator(sealing.getPublic(), random).encapsulate().encapsulation();
            System.out.println(Arrays.hashCode(signed) + " " + signature.verify(signed) + " " + Arrays.hashCode(secret));
        }
    }
}
