// jdk: 8
/** `Class.forName` and `String.intern` for names that the VM has seen before, which it answers by a short way. */
public class KnownNames {
    static class Lazy {
        static { System.out.println("initialized"); }
    }

    static String find(String name, boolean initialize, ClassLoader loader) {
        try {
            return Class.forName(name, initialize, loader).getName();
        } catch (ClassNotFoundException | NullPointerException e) {
            return e.getClass().getSimpleName();
        }
    }

    public static void main(String[] args) {
        ClassLoader own = KnownNames.class.getClassLoader();
        String[] names = {"java.lang.String", "java/lang/String", "java.lang/String", "[Ljava.lang.String;", "KnownNames$Lazy",
            "KnownNames\0", "java.lang.Str\u00efng", "int", "", null};
        for (String name : names) {
            for (int round = 0; round < 200; round++) {
                String found = find(name, false, own) + " " + find(name, false, null);
                if (round % 199 == 0) System.out.println(found);
            }
        }
        System.out.println(find("KnownNames$Lazy", true, own));

        String[] first = new String[3000];
        int differing = 0;
        for (int round = 0; round < 4; round++) {
            for (int i = 0; i < first.length; i++) {
                // Some differ only in how their bytes are read.
                String text = (i % 2 == 0 ? new String(new char[] {(char) (0x100 + i)}) : new String(new char[] {(char) (i - 1 & 0xff), (char) (1 + (i >> 8))}));
                String interned = text.intern();
                if (round == 0) first[i] = interned;
                if (interned != first[i] || new String(text).intern() != interned || !interned.equals(text)) differing++;
            }
            System.gc();
        }
        System.out.println(differing + " differ");
    }
}
