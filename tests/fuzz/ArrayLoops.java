/** Writes the loops that are unrolled or run on vectors. Their arrays may be the same, and their accesses overlap. */
final class ArrayLoops {
    private final Generator g;
    /** By how much the counter {@code k} moves. */
    private final int step;
    /** Most accesses are of this kind of array, and so can overlap. */
    private final String usualKind;

    ArrayLoops(Generator generator) {
        g = generator;
        step = Integer.parseInt(g.pick("1", "1", "1", "1", "-1", "-1", "2", "4"));
        usualKind = anyKind();
    }

    void loop() {
        String low = g.pick("2", "3"), high = g.pick("50", "33 + (a & 15)", "46 + 3 * phase"), equal = g.pick("", "=");
        String header = step > 0 ? "int k = %s, j = 1; k <%3$s %2$s; k += %4$d, j++" : "int k = %2$s, j = 1; k >%3$s %1$s; k--, j++";
        g.braces("for (" + header.formatted(low, high, equal, step) + ")", () -> {
            for (int count = g.oneIn(2) ? 1 : g.oneIn(2) ? 2 : 3; count > 0; count--) {
                statement(true);
            }
        });
    }

    private void statement(boolean mayBranch) {
        String kind = kind(), type = typeOf(kind);
        if (mayBranch && g.oneIn(5)) {
            g.braces("if (" + condition(type) + ")", () -> statement(g.oneIn(4)));
            if (g.oneIn(2)) {
                g.braces("else", () -> statement(false));
            }
        } else if (mayBranch && g.oneIn(10)) {
            g.line("if (%s == %s) { note(k); break; }", element(kind), g.named(type));
        } else if (g.oneIn(3)) {
            accumulate(type);
        } else if (step > 1) {
            String array = kind + g.pick("a", "b");
            for (int member = 0; member < step; member++) {
                g.line("%s[k + %d] = (%s) %s;", array, member, castOf(kind), value(type, 1));
            }
        } else {
            g.line("%s = (%s) %s;", element(kind), castOf(kind), value(type, 2));
        }
    }

    private void accumulate(String type) {
        String sum = g.assignable(type.equals("int") && g.oneIn(3) ? "long" : type);
        String extreme = g.pick("%s = Math.max(%<s, %s);", "%s = Math.min(%<s, %s);", "if (%2$s > %1$s) %1$s = %2$s;");
        String integral = g.pick("%s += %s;", "%s -= %s;", "%s *= %s | 1;", "%s ^= %s;", "%s |= %s;", "%s &= %s;", "%s = 31 * %<s + %s;");
        g.line(g.oneIn(3) ? extreme : Generator.isReal(type) ? "%s += %s;" : integral, sum, value(type, g.oneIn(2) ? 1 : 2));
    }

    private String element(String kind) {
        return kind + g.pick("a", "b") + "[" + g.pick("k", "k", "k", "k", "k + 1", "k - 2", "k + 9", "k + phase", "60 - k", "j") + "]";
    }

    private String condition(String type) {
        String test = value(type, 1) + g.pick(" < ", " >= ", " == ", " != ", " > ") + value(type, 0);
        return g.oneIn(5) ? test + g.pick(" && ", " || ") + g.pick("k > 9", "a > 0", "ba[k] < 0") : test;
    }

    private String value(String type, int depth) {
        if (depth == 0 || g.oneIn(6)) {
            String fixed = kind() + g.pick("a", "b") + "[a & 31]";
            return "((" + type + ") " + (g.oneIn(3) ? g.pick(g.constant(type), g.named(type), "k", "j", fixed) : element(kind())) + ")";
        }
        String left = value(type, depth - 1), right = value(type, depth - 1);
        return "(" + g.pick(
            left + g.pick(" + ", " - ", " * ") + right,
            left + g.pick(" + ", " * ") + right,
            g.pick("Math.abs(", "-(") + left + ")",
            g.pick("Math.min(", "Math.max(") + left + ", " + right + ")",
            condition(type) + " ? " + left + " : " + right,
            "(" + type + ") " + value(typeOf(anyKind()), depth - 1),
            Generator.isReal(type) ? real(type, left, right) : integer(type, left, right),
            Generator.isReal(type) ? real(type, left, right) : integer(type, left, right)) + ")";
    }

    private String real(String type, String left, String right) {
        return g.pick(
            left + " / " + right,
            "Math.fma(" + left + ", " + right + ", " + value(type, 0) + ")",
            "(" + type + ") Math." + g.pick("sqrt(", "floor(", "ceil(", "rint(", "round(") + left + ")");
    }

    private String integer(String type, String left, String right) {
        String box = type.equals("int") ? "Integer." : "Long.";
        return g.pick(
            left + g.pick(" & ", " | ", " ^ ") + right,
            left + g.pick(" << ", " >> ", " >>> ") + g.pick("1", "3", "8", "17", "35", "a", "k"),
            left + g.pick(" & 0xff", " & 0xffff", " / 7", " % -3", " / 4"),
            "(" + type + ") " + g.pick("(byte) ", "(char) ", "(short) ") + left,
            "(" + type + ") " + box + g.pick("bitCount(", "numberOfLeadingZeros(", "numberOfTrailingZeros(", "reverseBytes(") + left + ")",
            box + "rotateLeft(" + left + ", " + g.pick("5", "a") + ")");
    }

    private String kind() {
        return g.oneIn(4) ? anyKind() : usualKind;
    }

    private String anyKind() {
        return g.pick("i", "i", "l", "f", "d", "b", "c", "s");
    }

    private static String typeOf(String kind) {
        return switch (kind) { case "l" -> "long"; case "f" -> "float"; case "d" -> "double"; default -> "int"; };
    }

    private static String castOf(String kind) {
        return switch (kind) { case "b" -> "byte"; case "c" -> "char"; case "s" -> "short"; default -> typeOf(kind); };
    }
}
