// mode: -XX:-LinkCallSitesDirectly
// mode: -XX:StressGC=50
import java.io.*;
import java.lang.reflect.Member;
import java.util.*;
import java.util.function.*;

/** Lambdas, concatenations and records of every shape, whether the VM or the library links them. */
public class CallSites {
    interface Marker {}

    interface Wide<T> { T pick(T value); }

    interface Narrow { String pick(String value); }

    interface Both extends Wide<String>, Narrow {}

    interface Mixed { double mix(long a, float b, char c, double d, boolean e); }

    interface Announced {
        Object FIRST = show("the interface is initialized");

        int get();

        default int twice() { return ((IntSupplier) () -> 2 * secret()).getAsInt(); }

        private int secret() { return get(); }
    }

    static class Listing extends ArrayList<Integer> {
        BiConsumer<Integer, Integer> remover() { return this::removeRange; }
    }

    private final long base = 1L << 40;

    private long plus(int value) { return base + value; }

    static Object show(Object value) {
        System.out.println(value);
        return value;
    }

    public static void main(String[] args) throws Exception {
        conversions();
        shapes();
        concatenation();
        records();
    }

    record Nothing() {}

    record Everything<T>(boolean z, byte b, char c, short s, int i, long j, float f, double d, T t) {}

    record Loud(int id) {
        @Override
        public boolean equals(Object other) { return show("compared " + id) != null; }

        @Override
        public int hashCode() { return show("hashed " + id).hashCode(); }
    }

    static void records() {
        record Pair(Loud left, Loud right) {}
        var all = new ArrayList<Object>(List.of(new Nothing(), new Nothing()));
        for (int odd = -1; odd < 10; odd++) {
            all.add(new Everything<>(odd == 0, (byte) (odd == 1 ? -1 : 0), odd == 2 ? 'a' : 'b', (short) (odd == 3 ? -1 : 0),
                odd == 4 ? 1 : 0, odd == 5 ? 1L << 32 : 0, odd == 6 ? -0f : 0, odd == 7 ? 0 : Double.NaN, odd == 8 ? null : "t"));
        }
        for (Object one : all) show(one + " " + one.hashCode() + " " + all.indexOf(one) + " " + one.equals(null));
        var pair = new Pair(new Loud(1), new Loud(2));
        show(pair + " " + pair.equals(new Pair(new Loud(3), new Loud(4))) + " " + pair.hashCode());
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    static void conversions() {
        show(((Function<String, Object>) String::length).apply("boxed"));
        show(((Function<Integer, String>) Integer::toBinaryString).apply(5));
        show(((ToIntFunction<String>) Integer::valueOf).applyAsInt("7"));
        show(((ToLongFunction<String>) String::length).applyAsLong("widened"));
        show(((ToIntFunction<String>) Map.of("k", 3)::get).applyAsInt("k"));
        show(((IntFunction<List<Integer>>) List::<Integer>of).apply(4));
        show(((Function<char[], CharSequence>) String::new).apply(new char[] {'n'}));
        show(((IntToLongFunction) new CallSites()::plus).applyAsLong(1));
        show(((Function<List<?>, String>) Object::toString).apply(List.of(1)));
        ((LongConsumer) Math::abs).accept(-1);
        ((Runnable) Object::new).run();
        long big = System.nanoTime() > 0 || true ? 3 : 0;
        double half = big / 6.0;
        show(((Mixed) (a, b, c, d, e) -> e ? a + b + c + d + big + half : 0).mix(1, 2, 'a', 4, true));
        Both both = value -> value + "!";
        show(((Wide<String>) both).pick("wide") + ((Narrow) both).pick("narrow"));
        show(((Announced) () -> 21).twice());
        var listing = new Listing();
        listing.addAll(List.of(1, 2, 3));
        listing.remover().accept(0, 2);
        show(listing);

        Function raw = (Function<Integer, String>) Integer::toBinaryString;
        for (Object wrong : new Object[] {null, "text"}) {
            try {
                raw.apply(wrong);
            } catch (RuntimeException e) {
                show(e + " in " + e.getStackTrace()[0].getMethodName());
            }
        }
    }

    static Runnable constant() { return () -> {}; }

    static void shapes() throws Exception {
        show(constant() == constant());
        int count = Integer.parseInt("2");
        String text = "ab".toUpperCase();
        var serial = (Supplier<String> & Serializable & Marker) () -> text.repeat(count);
        var reference = (Function<String, String> & Serializable) String::trim;
        for (Object lambda : List.of(constant(), serial, reference, (Both) value -> text)) {
            Class<?> type = lambda.getClass();
            show(type.getName().replaceAll("[$]\\d+|0x.*", "") + " " + type.isHidden() + " " + type.getModifiers()
                + " " + type.getNestHost() + Arrays.toString(type.getInterfaces())
                + (type.getProtectionDomain() == CallSites.class.getProtectionDomain()));
            for (Member[] members : List.of(type.getDeclaredFields(), type.getDeclaredMethods())) {
                show(Arrays.stream(members).map(it -> it.getName() + (it.getModifiers() & 0x1f)).sorted().toList());
            }
        }
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(List.of(serial, reference, Comparator.comparing(reference)));
        }
        show(Arrays.hashCode(bytes.toByteArray()));
        var copies = (List<?>) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        show(((Supplier<?>) copies.get(0)).get());
    }

    static void concatenation() {
        byte b = -128;
        short s = 300;
        char latin = '\u00e9', wide = '\u4e16';
        long l = Long.MIN_VALUE;
        float f = 1e-5f;
        double d = -0.0;
        boolean z = true;
        String none = null, empty = "", word = "word";
        Object silent = new Object() {
            @Override
            public String toString() { return null; }
        };
        for (String joined : List.of(
            "" + b + s + latin + l + f + d + z + none + silent, "<" + d + wide + ">" + f, word + none, word + "\u4e16",
            "\u0000" + word, "\u0001" + s + "\u0002" + l + "\ud83d" + '\ude00', "" + word, "" + b, empty + empty)) {
            show(joined.chars().boxed().toList() + " " + joined.equals(new String(joined.toCharArray())));
        }
        show((word + empty != word) + " " + ("" + word != word));
    }
}
