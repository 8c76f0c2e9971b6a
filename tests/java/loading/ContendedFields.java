// @Contended keeps fields a padding's width from their neighbours, but for those of the same group.
// vm: -XX:-RestrictContended -XX:ContendedPaddingWidth=256 --add-exports java.base/jdk.internal.misc=ALL-UNNAMED
// mode: -XX:StressGC=100 -XX:+VerifyHeap
// javac: --add-exports java.base/jdk.internal.misc=ALL-UNNAMED --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED
import java.lang.reflect.*;
import java.util.*;
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.Contended;

public class ContendedFields {
    static class Fields {
        int plain;
        @Contended long alone;
        @Contended Object alsoAlone = "a";
        @Contended("pair") Object left = "b";
        byte plainToo;
        @Contended("pair") short right;
        @Contended("other") int other;
        @Contended static int shared;
    }

    static class Below extends Fields { byte below; Object belowToo = "c"; }

    @Contended static class Whole { int first; long second; }

    static class BelowWhole extends Whole { int third; }

    /** The fields, in sets that are less than a padding apart. The first set has the header. */
    static void show(Class<?> type) {
        TreeMap<Long, String> names = new TreeMap<>(Map.of(0L, "header"));
        for (Class<?> holder = type; holder != null; holder = holder.getSuperclass()) {
            for (Field field : holder.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())) names.put(Unsafe.getUnsafe().objectFieldOffset(field), field.getName());
            }
        }
        List<Set<String>> sets = new ArrayList<>();
        names.forEach((offset, name) -> {
            if (offset == 0 || offset - names.lowerKey(offset) > 256) sets.add(new TreeSet<>());
            sets.get(sets.size() - 1).add(name);
        });
        System.out.println(sets.stream().map(Set::toString).sorted().toList());
    }

    public static void main(String[] args) {
        for (Class<?> type : List.of(Fields.class, Below.class, Whole.class, BelowWhole.class)) show(type);
        Below below = new Below();
        System.gc();
        System.out.println("" + below.alsoAlone + below.left + below.belowToo);
    }
}
