/** Statements that call the library methods which optimized code replaces, now and then with arguments that throw. */
final class Intrinsics {
    private final Generator g;

    Intrinsics(Generator generator) {
        g = generator;
    }

    void statement() {
        String kind = g.pick("i", "l", "b", "c", "f", "d");
        switch (g.pick("text", "text", "search", "sort", "hash", "reflect", "class", "matrix", "real", "long")) {
            case "text" -> g.line("note(%s.%s);", text(2), g.pick("hashCode()", "compareTo(" + text(1) + ")",
                "equals(" + text(1) + ") ? 1 : 0", "equalsIgnoreCase(" + text(1) + ") ? 1 : 0"));
            case "search" -> g.line("note(%s.%s(%s, %s));", text(1), g.pick("indexOf", "lastIndexOf"),
                g.oneIn(2) ? text(0) : g.array(g.pick("b", "c")) + "[" + below(64) + "]", g.number("int", 0) + " % 70");
            case "sort" -> g.line("if (%s) java.util.Arrays.sort(%s, %s, 31 + %s);", g.rarely(), g.array(kind), below(32), below(32));
            case "hash" -> g.line("note(java.util.Arrays.hashCode(%s));", g.array(kind));
            case "reflect" -> g.line(g.pick("note(java.lang.reflect.Array.getLong(%s, %s));",
                "java.lang.reflect.Array.setInt(%s, %s, a);", "note(java.lang.reflect.Array.getLength(%s) + %s);"),
                g.array(g.pick("i", "l")), g.number("int", 0) + (g.oneIn(4) ? " % 66" : " & 63"));
            case "class" -> g.line("note(((Object) %s).getClass().%s ? 1 : 0);", g.oneIn(3) ? g.array(kind) : g.cell(1),
                g.pick("getSuperclass() == Cell.class", "isInterface()", "getComponentType() == int.class"));
            case "matrix" -> g.line("{ int[][] rows = new int[%s][%s]; rows[a & 1][0] = %s; note(rows[1][0] + rows[0].length); }",
                g.pick("2", "3", "9"), g.oneIn(4) ? below(8) + " - 1" : "2", g.number("int", 1));
            case "real" -> {
                String type = g.pick("float", "double");
                g.line(g.pick("note(Math.fma(%s, %s, %s));", "note(%s %% %s + %s);"), real(type), real(type), real(type));
            }
            default -> g.line("note(java.math.BigInteger.valueOf(%s).pow(3).shiftLeft(%s).mod(java.math.BigInteger.valueOf(%s)).longValue());",
                g.number("long", 1), below(128), g.number("long", 0) + " >>> 1 | 1");
        }
    }

    private String text(int depth) {
        if (depth == 0 || g.oneIn(3)) {
            String range = below(16) + ", " + below(g.oneIn(2) ? 4 : 32);
            return g.pick("\"ab\"", "new String(" + g.array("c") + ", " + range + ")",
                "new String(" + g.array("b") + ", " + range + ", java.nio.charset.StandardCharsets." + g.pick("ISO_8859_1", "UTF_8") + ")");
        }
        String inner = text(depth - 1);
        return g.pick(inner + ".toUpperCase(java.util.Locale.ROOT)", inner + ".toLowerCase(java.util.Locale.ROOT)",
            inner + ".replace((char) " + below(256) + ", fc)",
            "new String(" + inner + ".getBytes(java.nio.charset.StandardCharsets.UTF_8), java.nio.charset.StandardCharsets.ISO_8859_1)");
    }

    private String real(String type) {
        return "((" + type + ") (" + g.number(type, 1) + "))";
    }

    private String below(int power) {
        return "(" + g.number("int", 0) + " & " + (power - 1) + ")";
    }
}
