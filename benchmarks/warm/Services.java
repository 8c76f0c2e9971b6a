import static java.nio.charset.StandardCharsets.*;

import java.io.*;
import java.math.*;
import java.net.*;
import java.nio.*;
import java.security.*;
import java.time.*;
import java.util.*;
import java.util.zip.*;
import javax.crypto.*;
import javax.crypto.spec.*;

/** What servers ask of the library. */
class Services {
    static final String JSON = "{\"id\": 12345, \"name\": \"caf\u00e9 au lait\", \"tags\": [\"hot\", \"milk\"], \"price\": 3.75, \"stock\": null}";
    static final byte[] DATA = Operation.bytes(8192);

    static Operation scanJson() {
        return seed -> {
            long sum = seed;
            for (int at = 0; at < JSON.length(); at++) {
                char letter = JSON.charAt(at);
                if (letter == '"') {
                    int end = JSON.indexOf('"', at + 1);
                    sum += JSON.substring(at + 1, end).hashCode();
                    at = end;
                } else if (Character.isDigit(letter)) {
                    sum = sum * 10 + letter - '0';
                }
            }
            return sum;
        };
    }

    static Operation readLines() {
        byte[] file = (JSON + "\n").repeat(100).getBytes(UTF_8);
        return seed -> new BufferedReader(new InputStreamReader(new ByteArrayInputStream(file), UTF_8)).lines().mapToInt(String::length).sum();
    }

    static Operation dataStreams() {
        return seed -> {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            for (int i = 0; i < 20; i++) {
                out.writeLong(seed + i);
                out.writeUTF("field");
            }
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
            long sum = 0;
            for (int i = 0; i < 20; i++) sum += in.readLong() + in.readUTF().length();
            return sum;
        };
    }

    static Operation messageFrames() {
        ByteBuffer buffer = ByteBuffer.allocate(1024);
        return seed -> {
            buffer.clear();
            for (int i = 0; i < 16; i++) buffer.putShort((short) i).putInt(seed).putDouble(i).put(DATA, i, 20);
            long sum = 0;
            for (buffer.flip(); buffer.hasRemaining(); buffer.position(buffer.position() + 20)) sum += buffer.getShort() + buffer.getInt() + (long) buffer.getDouble();
            return sum;
        };
    }

    static Operation urls() {
        return seed -> URI.create("https://shop.example/items/" + seed + "?q=" + URLEncoder.encode("caf\u00e9 & cake", UTF_8)).getQuery().length();
    }

    static Operation identifiers() {
        return seed -> UUID.fromString(new UUID(seed * 0x9e3779b97f4a7c15L, ~seed).toString()).hashCode();
    }

    static Operation editStrings() {
        return seed -> String.join(";", JSON.replace("\"", "'").strip().toLowerCase(Locale.ROOT).split(", ")).compareTo(JSON);
    }

    static Operation parseNumbers() {
        String[] numbers = {"7", "-1234", "2147483647", "90210"};
        return seed -> Integer.parseInt(numbers[seed & 3]) + Long.parseLong(Long.toHexString(seed * 77L), 16);
    }

    static Operation calendar() {
        ZoneId zone = ZoneId.of("Europe/Paris");
        return seed -> Instant.ofEpochSecond(1_600_000_000L + 7919L * (seed & 0xffff)).atZone(zone).plusMonths(1).getDayOfYear();
    }

    static Operation interest() {
        return seed -> new BigDecimal("1.0035").pow(24 + (seed & 3), MathContext.DECIMAL128).multiply(new BigDecimal("250000.00")).longValue();
    }

    static Operation geometry() {
        return seed -> (long) (1e6 * (Math.atan2(seed & 255, 77) + Math.hypot(seed & 63, 3) + Math.log10(seed + 2) + Math.cbrt(seed) + Math.tanh((seed & 15) / 8.0)));
    }

    static Operation failedParse() {
        return seed -> {
            try {
                return Integer.parseInt("12x");
            } catch (NumberFormatException e) {
                return seed;
            }
        };
    }

    static Operation checksums() {
        return seed -> {
            Checksum castagnoli = new CRC32C(), adler = new Adler32();
            castagnoli.update(DATA, seed & 7, 4000);
            adler.update(DATA, seed & 7, 4000);
            return castagnoli.getValue() ^ adler.getValue();
        };
    }

    static Operation signToken() throws Exception {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(DATA, 0, 32, "HmacSHA256"));
        return seed -> Base64.getUrlEncoder().encodeToString(mac.doFinal(Arrays.copyOf(DATA, 100 + (seed & 7)))).hashCode();
    }

    static Operation sha3() throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA3-256");
        return seed -> digest.digest(DATA)[seed & 31];
    }

    static Operation decryptCbc() throws Exception {
        Cipher cipher = Cipher.getInstance("AES/CBC/NoPadding");
        cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(DATA, 0, 16, "AES"), new IvParameterSpec(DATA, 16, 16));
        return seed -> cipher.doFinal(DATA)[seed & 255];
    }

    static Operation keyExchange() throws Exception {
        KeyPair pair = KeyPairGenerator.getInstance("X25519").generateKeyPair();
        KeyAgreement agreement = KeyAgreement.getInstance("X25519");
        return seed -> {
            agreement.init(pair.getPrivate());
            agreement.doPhase(pair.getPublic(), true);
            return agreement.generateSecret().length;
        };
    }

    static Operation sortDoubles() {
        double[] values = Operation.doubles(2000);
        return seed -> {
            double[] sorted = values.clone();
            Arrays.sort(sorted);
            return (long) (1e9 * sorted[seed % 2000]);
        };
    }
}
