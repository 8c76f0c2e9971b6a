import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A program's reference types. Some are random classes, of which one has wild bits where another has a reference. */
final class Hierarchy {
    private static final String[] FIELD_TYPES = {"int", "Cell", "Cell", "Cell", "int[]", "int[]", "Object", "Base", "Cell[]", "Object[]"};

    record Variable(String name, String type) {}

    record Subclass(String name, String parent, boolean hasFace, List<Variable> fields) {}

    final List<Subclass> classes = new ArrayList<>();
    final List<String> types = new ArrayList<>(List.of("Object", "Base", "Face", "Cell", "Doubler",
        "int[]", "Object[]", "Base[]", "K0[]", "Cell[]", "Object[][]", "Cell[][]"));
    /** What most values of a type are, and what most tests ask for: only the likely paths are hoisted from. */
    private final Map<String, String> usual;
    private final Generator g;

    Hierarchy(Generator generator) {
        g = generator;
        for (int number = 0, count = 2 + g.below(3); number < count; number++) {
            List<Variable> fields = new ArrayList<>();
            boolean isWild = number == 1;
            for (int left = isWild ? 8 : 1 + g.below(3); left > 0; left--) {
                fields.add(new Variable(g.newName(), isWild ? "int" : g.pick(FIELD_TYPES)));
            }
            String parent = number > 1 && g.oneIn(2) ? g.pick(classes).name : "Base";
            classes.add(new Subclass("K" + number, parent, number == 0 || g.oneIn(2), fields));
            types.add("K" + number);
        }
        String element = g.pick("K0", "Cell");
        usual = Map.of("Object", g.pick(element, element, element + "[]"), "Base", "K0", "Face", "K0",
            "Object[]", element + "[]", "Base[]", "K0[]", "Object[][]", "Cell[][]");
    }

    boolean isSubtype(String type, String of) {
        if (type.equals(of) || of.equals("Object")) {
            return !type.equals("int") || of.equals("int");
        }
        if (isArray(type) && isArray(of)) {
            return isSubtype(element(type), element(of));
        }
        return type.equals("Doubler") && of.equals("Cell")
            || named(type).anyMatch(it -> it.hasFace && of.equals("Face") || isSubtype(it.parent, of));
    }

    String usual(String type) {
        return usual.getOrDefault(type, type);
    }

    String subtype(String of) {
        return g.oneIn(4) ? anySubtype(of) : usual(of);
    }

    String anySubtype(String of) {
        return g.pick(types.stream().filter(it -> isSubtype(it, of)).toList());
    }

    List<Variable> fields(String type) {
        return isSubtype(type, "Cell") ? List.of(new Variable("i", "int"), new Variable("next", "Cell"))
            : named(type).flatMap(it -> Stream.concat(it.fields.stream(), fields(it.parent).stream())).toList();
    }

    /** A new value that is likely to have wild bits where the usual one has references. */
    String odd(String type) {
        if (g.oneIn(4) && !type.equals("int")) {
            return exactly(anySubtype(type));
        }
        if (isArray(type)) {
            return "new %s {%s, %s}".formatted(type, odd(element(type)), odd(element(type)));
        }
        return exactly(isSubtype("K1", type) && !(type.equals("Object") && g.oneIn(3)) ? "K1" : type);
    }

    /** A new value of this type or a subtype, from which no null can be reached. */
    String fresh(String type) {
        return g.oneIn(3) ? odd(type) : exactly(usual(type));
    }

    String exactly(String type) {
        return switch (type) {
            case "int" -> g.pick("0x7ffffff1", "0x6badf00d", "-15", "0x55555555");
            case "Object" -> g.pick("new long[] {-15, -15, -15, -15, -15, -15}", "\"text\"");
            case "Base", "Face" -> "new K0()";
            case "Cell", "Doubler" -> "ring(new %s(%s))".formatted(type, g.constant("int"));
            default -> !isArray(type) ? "new " + type + "()"
                : Stream.generate(() -> exactly(usual(element(type)))).limit(2).collect(Collectors.joining(", ", "new " + type + " {", "}"));
        };
    }

    /** Makes none of the random classes, whose constructors would not end. */
    String initialValue(Variable field) {
        return switch (field.type) {
            case "Base" -> "this";
            case "Object" -> g.oneIn(3) ? "this" : fresh(g.pick("Cell", "int[]", "Cell[]"));
            case "Object[]" -> g.oneIn(2) ? "new Object[] {" + fresh("int[]") + ", this}" : fresh("Cell[]");
            default -> fresh(field.type);
        };
    }

    static boolean isArray(String type) {
        return type.endsWith("[]");
    }

    static String element(String array) {
        return array.substring(0, array.length() - 2);
    }

    private Stream<Subclass> named(String type) {
        return classes.stream().filter(it -> it.name.equals(type));
    }
}
