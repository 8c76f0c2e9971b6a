// vm: -XX:+UnlockDiagnosticVMOptions -XX:DisableIntrinsic=_equalsB
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:+VerifyIR
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=2
// mode: -Xbatch -XX:OptimizeThreshold=40 -XX:BaselineThreshold=2 -XX:UseAVX=0
// needs: compiler
// jdk: 11

import static java.nio.charset.StandardCharsets.*;

import java.util.Arrays;
import java.util.Locale;
import java.util.Random;

/** Strings of each length around a vector's, in both codings, with matches at each place. */
public class Strings {
    static final Random random = new Random(1);
    static final String[] ALPHABETS = {
        "ab", "abAB@[`{zZ\0", "a\u00b5\u00df\u00ffA", "aI\u00c0\u00d7\u00de\u00e0\u00f7\u00fe\u00bf\u007f\u0080",
        "ab\u0161\u6161", "a\u07ff\u0800\uffff\ud7ff\ue000", "a\ud83d\ude00"
    };
    static final Locale[] LOCALES = {Locale.ROOT, Locale.GERMAN, Locale.forLanguageTag("tr"), Locale.forLanguageTag("lt")};
    static long checksum;

    static void note(long value) {
        checksum = checksum * 31 + value;
    }

    static void note(boolean value) {
        note(value ? 1 : 0);
    }

    static void note(String text) {
        for (int at = 0; at < text.length(); at++) {
            note(text.charAt(at));
        }
    }

    static char letter() {
        String alphabet = ALPHABETS[random.nextInt(ALPHABETS.length)];
        return alphabet.charAt(random.nextInt(alphabet.length()));
    }

    static String text(int length) {
        String alphabet = ALPHABETS[random.nextInt(ALPHABETS.length)];
        char[] chars = new char[length + 2];
        int rarity = 1 + random.nextInt(random.nextBoolean() ? 3 : length + 1);
        for (int at = 0; at < chars.length; at++) {
            chars[at] = random.nextInt(rarity) == 0 ? alphabet.charAt(random.nextInt(alphabet.length())) : 'a';
        }
        return new String(chars, 1, length);
    }

    static String changed(String text) {
        int at = random.nextInt(text.length() + 1);
        return text.substring(0, at) + letter() + text.substring(Math.min(text.length(), at + 1));
    }

    static void compare(String a, String b) {
        note(a.equals(b));
        note(a.compareTo(b));
        note(a.equalsIgnoreCase(b));
        note(a.regionMatches(true, 1, b, 1, b.length() / 2));
        note(a.startsWith(b.substring(0, b.length() / 2)));
        note(Arrays.equals(a.toCharArray(), b.toCharArray()));
        note(Arrays.equals(a.getBytes(ISO_8859_1), b.getBytes(ISO_8859_1)));
        note(Arrays.equals(a.chars().toArray(), b.chars().toArray()));
    }

    static void compareWithConstants(String text) {
        note("".equals(text));
        note(text.equals("aaa"));
        note("aaaaaaaa".equals(text));
        note("aaaaaaaaa".equals(text));
        note(text.equals("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
        note(text.equals("a\u0161"));
    }

    /**
     * Arrays that escape analysis could remove, or whose stores it knows, are compared a word at a time. HotSpot's own
     * intrinsic gets this wrong, and is turned off above.
     */
    static void compareNewArrays(int seed) {
        byte[] a = {1, (byte) (seed & 1), 3}, b = {1, (byte) (seed >> 1 & 1), 3}, longer = new byte[9], other = new byte[9];
        note(Arrays.equals(a, b));
        b[1] = a[1];
        note(Arrays.equals(a, b));
        longer[8] = (byte) (seed & 4);
        note(Arrays.equals(longer, other));
    }

    static void search(String text) {
        int from = random.nextInt(text.length() + 6) - 3, start = random.nextInt(text.length() + 1), letter = letter();
        String part = text.substring(start, Math.min(text.length(), start + random.nextInt(80)));
        for (String wanted : new String[] {part, changed(part), text(1 + random.nextInt(3))}) {
            note(text.indexOf(wanted));
            note(text.indexOf(wanted, from));
            note(text.lastIndexOf(wanted));
            note(text.lastIndexOf(wanted, from));
        }
        for (int wanted : new int[] {letter, 'b', letter + 0x100, 0x1f600, letter - 0x10000}) {
            note(text.indexOf(wanted));
            note(text.indexOf(wanted, from));
            note(text.lastIndexOf(wanted));
            note(text.lastIndexOf(wanted, from));
        }
    }

    static void map(String text) {
        Locale locale = LOCALES[random.nextInt(LOCALES.length)];
        for (String mapped : new String[] {text.toLowerCase(locale), text.toUpperCase(locale), text.replace(letter(), letter())}) {
            note(mapped);
            note(mapped == text);
            compare(text, mapped);
        }
    }

    static void recode(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        note(Arrays.hashCode(bytes));
        note(new String(bytes, UTF_8));
        note(text.hashCode() + Arrays.hashCode(text.toCharArray()) + Arrays.hashCode(text.chars().toArray()));
        short[] shorts = new short[text.length()];
        for (int at = 0; at < shorts.length; at++) {
            shorts[at] = (short) text.charAt(at);
        }
        note(Arrays.hashCode(shorts));
        if (bytes.length > 0) {
            bytes[random.nextInt(bytes.length)] = (byte) (0x80 + random.nextInt(0x80));
            note(new String(bytes, 0, bytes.length - random.nextInt(2), UTF_8));
        }
    }

    public static void main(String[] args) {
        for (int round = 1; round <= 12_000; round++) {
            String text = text(round % 50 == 0 ? random.nextInt(1000) : round % 2 == 0 ? round % 140 : round % 33);
            compare(text, changed(text));
            compare(changed(text), text + "\u0161".repeat(round % 2));
            compareWithConstants(text);
            compareNewArrays(round);
            search(text);
            map(text);
            recode(text);
            if (round % 2000 == 0) {
                System.out.println(checksum);
            }
        }
        String huge = "a".repeat(34_000_000) + "b";
        System.out.println(huge.indexOf('b') + " " + huge.indexOf("ab") + " " + Arrays.equals((byte[]) null, null));
    }
}
