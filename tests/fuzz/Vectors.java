import java.util.ArrayList;
import java.util.List;

/** Statements of the Vector API. Nothing depends on the machine's width, or on the bits of a NaN. */
final class Vectors {
    static final String MODULE = "--add-modules=jdk.incubator.vector";
    static final String IMPORTS = "import jdk.incubator.vector.*;";
    private static final boolean IS_RECENT = Runtime.version().feature() >= 21;
    private static final String[] TYPES = {"Byte", "Short", "Int", "Long", "Float", "Double"};

    private final Generator generator;
    private final String type, species, array;
    private final int lanes;
    private final List<String> variables = new ArrayList<>();
    private String index = "0";

    Vectors(Generator generator) {
        this.generator = generator;
        type = generator.pick(TYPES);
        // The arrays have room for two vectors.
        String bits = generator.pick("64", "128", "256", type.equals("Byte") ? "256" : "512");
        species = type + "Vector.SPECIES_" + bits;
        array = type.toLowerCase().substring(0, 1);
        lanes = Integer.parseInt(bits) / switch (type) {
            case "Byte" -> 8;
            case "Short" -> 16;
            case "Int", "Float" -> 32;
            default -> 64;
        };
    }

    void statement() {
        generator.braces("if ((a & 3) != 2)", () -> {
            String name = declare(), counter = generator.newName();
            declare();
            switch (generator.pick("loop", "loop", "branch", "other")) {
                case "loop" -> generator.braces("for (int %s = 0; %<s < %d + phase / 5 * 60; %1$s += %d)".formatted(counter, 2 * lanes, lanes), () -> {
                    index = counter;
                    generator.line("%s = %s;", name, vector(2));
                    generator.line("if (%s) note(%s.toString().hashCode());", generator.rarely(), name);
                    index = "0";
                });
                case "branch" -> generator.line("if (%s) %s = %s;", generator.condition(1), name, vector(2));
                default -> generator.braces("", () -> generator.statement(0));
            }
            variables.forEach(this::observe);
        });
    }

    private String declare() {
        String name = generator.newName();
        generator.line("%sVector %s = %s;", type, name, vector(1));
        variables.add(name);
        return name;
    }

    private void observe(String name) {
        generator.line(switch (generator.pick("store", "masked", "lane", "reduce", "mask", "escape")) {
            case "store" -> name + ".intoArray(" + array + "b, a & 15);";
            case "masked" -> name + ".intoArray(" + array + "b, 3, " + mask(1) + ");";
            case "lane" -> "note(" + name + ".lane(a & " + (lanes - 1) + "));";
            case "reduce" -> "note(" + name + ".reduceLanes(" + (isFloating() ? operator("ADD", "MUL", "MIN", "MAX") : operator("ADD", "MUL", "XOR", "MAX")) + "));";
            case "mask" -> "note(" + mask(1) + "." + generator.pick("toLong", "trueCount", "firstTrue", "lastTrue") + "());";
            default -> "if ((a & 4) == 0) note(java.util.Arrays.hashCode(" + name + ".toArray()));";
        });
    }

    private String vector(int depth) {
        if (depth == 0) {
            return switch (generator.pick("load", "load", "broadcast", "variable", "variable")) {
                case "broadcast" -> "%sVector.broadcast(%s, (%s) %s)".formatted(type, species, type.toLowerCase(), generator.number("int", 0));
                case "variable" -> variables.isEmpty() ? vector(0) : generator.pick(variables.toArray(String[]::new));
                default -> "%sVector.fromArray(%s, %s%s, %s)".formatted(type, species, array, generator.pick("a", "b"), index);
            };
        }
        String first = vector(depth - 1), masked = generator.oneIn(4) ? ", " + mask(0) : "";
        return switch (generator.pick("unary", "binary", "binary", "special", "blend", "convert", "move")) {
            case "unary" -> first + ".lanewise(" + unary() + masked + ")";
            case "binary" -> first + ".lanewise(" + binary() + ", " + vector(depth - 1) + masked + ")";
            case "special" -> isFloating()
                ? first + ".fma(" + vector(0) + ", " + vector(0) + ")"
                : first + ".lanewise(" + operator("LSHL", "ASHR", "LSHR", "ROL") + ", " + generator.pick("1", "7", "a & 63") + masked + ")";
            case "blend" -> first + ".blend(" + vector(0) + ", " + mask(depth - 1) + ")";
            case "convert" -> "((%sVector) %s.castShape(%sVector.SPECIES_%s, 0).castShape(%s, 0))"
                .formatted(type, first, generator.pick(TYPES), generator.pick("64", "128", "256", "512"), species);
            default -> first + generator.pick(
                ".slice(a & " + (lanes - 1) + ")", ".rearrange(VectorShuffle.iota(" + species + ", a & 7, 3, true))", ".withLane(0, (byte) a)",
                IS_RECENT ? "." + generator.pick("compress", "expand") + "(" + mask(0) + ")" : ".addIndex(1)");
        };
    }

    private String mask(int depth) {
        return switch (generator.pick("compare", "compare", "range", depth == 0 ? "bits" : "logic")) {
            case "compare" -> vector(0) + ".compare(" + operator("EQ", "NE", "LT", "LE", "GT", "GE") + ", " + vector(0) + ")";
            case "range" -> species + ".indexInRange(" + index + ", a & 31)";
            case "bits" -> "VectorMask.fromLong(" + species + ", b)";
            default -> mask(0) + generator.pick(".and(", ".or(", ".andNot(") + mask(0) + ")";
        };
    }

    private String unary() {
        return isFloating() ? operator("NEG", "ABS", "SQRT")
            : IS_RECENT && generator.oneIn(2) ? operator("BIT_COUNT", "LEADING_ZEROS_COUNT", "REVERSE") : operator("NEG", "ABS", "NOT");
    }

    private String binary() {
        return isFloating() || generator.oneIn(2) ? operator("ADD", "SUB", "MUL", "MIN", "MAX", isFloating() ? "DIV" : "ADD")
            : operator("AND", "OR", "XOR", "AND_NOT", "LSHL", "ASHR", "LSHR", "ROR");
    }

    private String operator(String... names) {
        return "VectorOperators." + generator.pick(names);
    }

    private boolean isFloating() {
        return type.equals("Float") || type.equals("Double");
    }
}
