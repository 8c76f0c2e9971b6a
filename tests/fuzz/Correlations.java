import java.util.ArrayList;
import java.util.List;

/**
 * Writes a program in which loads, casts and divisions are safe only because of an earlier test, flag or call.
 * Its arguments are skewed, so that the optimizer is tempted to move them past what makes them safe.
 */
final class Correlations {
    private static final int METHODS = 4;

    /** An expression without side effects, which can be tested and then used. */
    private record Value(String text, String type) {}

    private final Generator g;
    private final Hierarchy hierarchy;
    private final List<List<String>> signatures = new ArrayList<>();
    private final List<Value> scope = new ArrayList<>();
    private final List<String> counters = new ArrayList<>();
    /** Which of the methods is being written. None, in the small classes, whose methods make no calls. */
    private int method = -1;

    Correlations(Generator generator) {
        g = generator;
        hierarchy = new Hierarchy(g);
    }

    void members() {
        g.line("interface Face { int at(int a); }");
        g.line("abstract static class Base { abstract int count(); public abstract int at(int a); abstract Object held(); }");
        hierarchy.classes.forEach(this::subclass);
        for (String type : hierarchy.types) {
            g.line("static final %s %s = %s;", type, constant(type), g.oneIn(2) ? hierarchy.odd(type) : hierarchy.fresh(type));
        }
        for (int count = 0; count < METHODS; count++) {
            signatures.add(List.of(g.pick("Object", "Base", "Object[]"), g.pick("Base", "Object", g.pick(hierarchy.types))));
        }
        for (method = 0; method < METHODS; method++) {
            method();
        }
        driver();
    }

    private void subclass(Hierarchy.Subclass it) {
        g.braces("static class " + it.name() + " extends " + it.parent() + (it.hasFace() ? " implements Face" : ""), () -> {
            it.fields().forEach(field -> g.line("%s %s = %s;", field.type(), field.name(), hierarchy.initialValue(field)));
            Value self = new Value("this", it.name()), held = member(self);
            g.line("int count() { int a = 1; return %s; }", g.oneIn(3) ? g.pick("0", "1", "12") : read(self));
            g.line("public %sint at(int a) { return %s; }", g.oneIn(8) ? "synchronized " : "", g.oneIn(5) ? "a" : read(self));
            g.line("Object held() { int a = 0; return %s; }", held.type.equals("int") ? g.pick("this", "null") : held.text);
        });
    }

    private void method() {
        List<String> types = signatures.get(method);
        scope.clear();
        scope.addAll(List.of(new Value("x", types.get(0)), new Value("y", types.get(1))));
        g.braces("int t%d(%s x, %s y, int a, int n, boolean p, boolean q)".formatted(method, types.get(0), types.get(1)), () -> {
            g.line(g.oneIn(2) ? "int s = 0;" : "int s = 0; changes = false;");
            for (int count = g.below(4); count > 0; count--) {
                statement(g.oneIn(3) ? 1 : 0);
            }
            if (g.oneIn(5)) {
                statement(3);
            } else {
                loop(g.oneIn(2) ? 2 : 3);
            }
            statement(0);
            g.line("return s;");
        });
    }

    private void driver() {
        List<String> calls = new ArrayList<>();
        for (int callee = 0; callee < METHODS; callee++) {
            List<String> objects = signatures.get(callee).stream().map(this::argument).toList();
            calls.add("t%d(%s, %s, %s, %s, %s)".formatted(callee, String.join(", ", objects), skewed("Integer", "3, 1, 0, -1, 2, 64, 0x80000000"),
                skewed("Integer", g.pick("12", "20", "3") + ", 12, 0, 1, 2"), flag(), flag()));
        }
        g.line("long m0(int a, long b, double c, Cell e) { drive(a, e); drive(a + 1, e); return 0; }");
        // Fuzz keeps this one from being compiled, so that each method is optimized with unknown arguments.
        g.braces("void drive(int a, Cell e)", () -> {
            g.line("changes = (a & 1) == 0; note(last(a, 3)); note(last(kept, e, 3));");
            calls.forEach(call -> g.line("try { note(%s); } catch (RuntimeException thrown) { note(thrown.getClass().getName().hashCode()); }", call));
        });
    }

    private String argument(String type) {
        String usual = hierarchy.exactly(hierarchy.usual(type));
        return skewed(type, String.join(", ", usual, hierarchy.odd(type), hierarchy.odd(type), g.oneIn(3) ? "null" : constant(type)));
    }

    private String flag() {
        return skewed("Boolean", g.pick("true, false", "false, true"));
    }

    private String skewed(String type, String values) {
        String name = g.newName(), odds = g.pick("1", "2", "3", "5", "10", "30", "100");
        g.line("final Skewed<%s> %s = new Skewed<>(%s, %s, new %1$s[] {%s});", type, name, odds, g.oneIn(5) ? 2 : 0, values);
        return name + ".next()";
    }

    private void statement(int depth) {
        switch (g.below(depth == 0 ? 10 : 23)) {
            case 0, 1, 2 -> declare(g.oneIn(4) ? g.pick(hierarchy.types) : known().type);
            case 3, 4, 5 -> g.line("s = s * 31 + %s;", number(2));
            case 6 -> store();
            case 7 -> g.line("if (%s) %s;", g.oneIn(2) ? isNull(object()) : condition(), jump());
            case 8 -> assign();
            case 9 -> g.line("s += %s;", method + 1 < METHODS && counters.isEmpty() ? call() : read(known()));
            case 10, 11, 12, 13, 14 -> narrow(depth);
            case 15 -> block("if (" + condition() + ")", depth);
            case 16, 17 -> loop(depth);
            case 18, 19 -> flagged(depth);
            case 20, 21 -> attempt(depth);
            default -> block("synchronized (" + known().text + ")", depth);
        }
    }

    private String jump() {
        return counters.isEmpty() ? "s++" : g.pick("break", "continue", "return s");
    }

    private void declare(String type) {
        String name = g.newName();
        String merge = "%s ? %s : %s".formatted(g.pick("p", "q"), reference(type, 0), constant(hierarchy.anySubtype(type)));
        g.line("%s %s = %s;", type, name, g.oneIn(3) ? merge : reference(type, 2));
        scope.add(new Value(name, type));
    }

    private void assign() {
        Value variable = g.pick(scope.stream().filter(it -> it.text.matches("\\w+")).toList());
        g.line("%s%s = %s;", g.oneIn(2) ? "" : "if (" + condition() + ") ", variable.text, reference(variable.type, 1));
    }

    /** Stores no null, after which most calls would only throw. */
    private void store() {
        Value place = member(known());
        if (place == null || g.oneIn(5)) {
            g.line("loose[0] = %s;", known().text);
        } else if (place.type.equals("int")) {
            g.line("%s += %s;", place.text, number(1));
        } else {
            g.line("{ %s %s = %s; if (%2$s != null) %s = %2$s; }", place.type, g.newName(), reference(place.type, 1), place.text);
        }
    }

    private void attempt(int depth) {
        if (g.oneIn(2)) {
            declare(known().type);
        }
        scoped("try", () -> {
            if (g.oneIn(2)) {
                // A call that is not inlined, and has a result only if it does not throw.
                Value member = member(known());
                Value place = member == null || member.type.equals("int") ? scope.get(0) : member;
                g.line("%s = java.util.Optional.<%s>ofNullable(%s ? %s : null).get();", place.text, place.type, condition(), reference(place.type, 0));
            }
            statements(depth);
        });
        block("catch (RuntimeException " + g.newName() + ")", 1);
    }

    private void narrow(int depth) {
        Value value = object();
        String type = hierarchy.subtype(value.type);
        if (g.oneIn(3)) {
            // What is loaded here is reused after the test.
            g.line("if (%s) %s;", isNull(value), jump());
        }
        blockWith(cast(value, type), "if (" + test(value, type) + ")", depth);
        if (g.oneIn(3)) {
            block("else", 1);
        }
    }

    /** Only a flag, or the lack of an exception, tells what a variable holds. */
    private void flagged(int depth) {
        Value value = object(), holder = new Value(g.newName(), "Object");
        String type = hierarchy.subtype(value.type), flag = g.newName();
        g.line("Object %s = %s; boolean %s = false;", holder.text, g.oneIn(2) ? "null" : reference("Object", 0), flag);
        String fill = "{ %s = %s; %s = true; }".formatted(holder.text, cast(value, type).text, flag);
        g.line(g.oneIn(4) ? "try " + fill + " catch (ClassCastException " + g.newName() + ") { s++; }" : "if (" + test(value, type) + ") " + fill);
        Runnable use = () -> blockWith(cast(holder, type), "if (" + flag + ")", depth);
        if (g.oneIn(2)) {
            loop(use);
        } else {
            statement(0);
            use.run();
        }
    }

    private void loop(int depth) {
        loop(() -> statements(depth));
    }

    private void loop(Runnable body) {
        String counter = g.newName();
        String limit = counters.isEmpty() ? g.pick("n", "n", "n", "16", "4", "(" + read(known()) + " & 15)", "(" + read(known()) + " & 3) + 9")
            : counters.size() == 1 ? g.pick("2", "2", "(n & 5)") : "1";
        counters.add(counter);
        scoped("for (int %s = 0, %<s_ = %s; %1$s < %1$s_; %1$s++)".formatted(counter, limit), body);
        counters.remove(counter);
    }

    private void blockWith(Value value, String header, int depth) {
        scoped(header, () -> {
            scope.add(value);
            if (g.oneIn(2)) {
                String name = g.newName();
                boolean copies = Hierarchy.isArray(value.type) && g.oneIn(3);
                g.line("%s %s = %s;", value.type, name, copies ? copy(value.text, value.type) : value.text);
                scope.set(scope.size() - 1, new Value(name, value.type));
            }
            Value narrowed = scope.get(scope.size() - 1);
            if (g.oneIn(3)) {
                statement(depth - 1);
            }
            Runnable use = () -> g.line("s += %s;", read(narrowed));
            if (g.oneIn(5)) {
                loop(use);
            } else {
                use.run();
            }
        });
    }

    private void block(String header, int depth) {
        scoped(header, () -> statements(depth));
    }

    private void statements(int depth) {
        for (int count = 1 + g.below(depth); count > 0; count--) {
            statement(depth - 1);
        }
    }

    private void scoped(String header, Runnable body) {
        int declared = scope.size();
        g.braces(header, body);
        scope.subList(declared, scope.size()).clear();
    }

    private String call() {
        int callee = method + 1 + g.below(METHODS - method - 1);
        List<String> types = signatures.get(callee);
        return "t%d(%s, %s, %s, n, %s, q)".formatted(callee, reference(types.get(0), 1), reference(types.get(1), 1), number(0), g.pick("p", "true", condition()));
    }

    private String number(int depth) {
        if (depth == 0) {
            return g.oneIn(4) ? g.constant("int") : counters.isEmpty() || g.oneIn(2) ? g.pick("a", "a", "n") : g.pick(counters);
        }
        return switch (g.below(8)) {
            case 0 -> "(" + condition() + " ? " + number(depth - 1) + " : " + number(depth - 1) + ")";
            case 1 -> g.pick("(# != 0 ? n / # : 1)", "(# >= 0 && # < 9 ? n % (# + 1) : 2)", "(# >= 0 && # < 2 ? CINT_[#] : 3)")
                .replace("#", g.pick("a", "last(a, n)", "(p ? a : 1)", number(0)));
            case 2 -> "(" + number(depth - 1) + g.pick(" + ", " ^ ") + number(depth - 1) + ")";
            default -> read(known());
        };
    }

    /** An int from as deep in the value as its type, and tests of it, allow. */
    private String read(Value value) {
        if (value.type.equals("int")) {
            return value.text;
        }
        if (value.type.equals("Cell") && !value.text.endsWith(".next") && g.oneIn(2)) {
            return value.text + ".next.i";
        }
        if (Hierarchy.isArray(value.type) && g.oneIn(6)) {
            return value.text + ".length";
        }
        Value member = member(value);
        if (member != null && (method < 0 || !g.oneIn(6))) {
            return read(member);
        }
        if (method < 0) {
            return "((Object) " + value.text + " instanceof Cell ? 1 : 2)";
        }
        if (hierarchy.isSubtype(value.type, "Face") || hierarchy.isSubtype(value.type, "Base") && !g.oneIn(3)) {
            return value.text + (value.type.equals("Face") || g.oneIn(2) ? ".at(" + number(0) + ")" : ".count()");
        }
        String type = hierarchy.subtype(value.type);
        return "(" + test(value, type) + " ? " + (value.text.length() > 90 ? "1" : read(cast(value, type))) + " : " + number(0) + ")";
    }

    /** A field or an element, or null if the type has neither. */
    private Value member(Value value) {
        if (Hierarchy.isArray(value.type)) {
            String index = g.pick("0", "0", "0", "1", "a & 1", counters.isEmpty() ? "0" : g.pick(counters) + " & 1");
            return new Value(value.text + "[" + index + "]", Hierarchy.element(value.type));
        }
        if (hierarchy.fields(value.type).isEmpty()) {
            return null;
        }
        Hierarchy.Variable field = g.pick(hierarchy.fields(value.type));
        return new Value(value.text + "." + field.name(), field.type());
    }

    private String reference(String type, int depth) {
        Value value = object();
        return switch (g.below(depth == 0 ? 4 : 12)) {
            case 0 -> constant(hierarchy.anySubtype(type));
            case 4, 5, 6 -> "(%s ? (%s) %s : %s)".formatted(condition(), type, reference(type, depth - 1),
                g.oneIn(8) ? "null" : reference(type, depth - 1));
            case 7 -> type.equals("Cell") ? "new Cell(" + number(0) + ").link(" + reference(type, 0) + ")" : hierarchy.fresh(type);
            case 8 -> "this.<%s>last(%s, %s, n)".formatted(type, g.oneIn(6) ? "null" : reference(type, 0), reference(type, 0));
            case 9 -> !Hierarchy.isArray(type) || type.equals("int[]") ? hierarchy.fresh(type)
                : g.oneIn(2) ? "new %s {%s, %<s}".formatted(type, reference(Hierarchy.element(type), 0)) : copy(reference(type, 0), type);
            default -> hierarchy.isSubtype(value.type, type) ? value.text
                : hierarchy.isSubtype(type, value.type) ? "(%s ? %s : %s)".formatted(test(value, type), cast(value, type).text, constant(type))
                : scope.stream().filter(it -> hierarchy.isSubtype(it.type, type)).map(Value::text).reduce(constant(type), (earlier, later) -> later);
        };
    }

    private String copy(String array, String type) {
        return g.oneIn(3) ? array + ".clone()" : "copy(%s, %s)".formatted(array, type.replaceFirst("(\\w+)\\[]", "new $1[2]"));
    }

    private String condition() {
        Value value = object();
        return switch (g.below(8)) {
            case 0, 1, 2 -> g.pick("p", "q", "!p");
            case 3 -> test(value, hierarchy.subtype(value.type));
            case 4 -> "(Object) " + value.text + g.pick(" == ", " != ") + g.pick("null", known().text, constant(value.type));
            case 5 -> value.text + ".getClass()" + g.pick(".isArray()", " == (Object) " + known().text + ".getClass()");
            case 6 -> "(" + number(0) + " & " + g.pick("1", "7") + ") != 0";
            default -> read(known()) + " > " + number(0);
        };
    }

    private String isNull(Value value) {
        Value member = member(value);
        return (member == null || member.type.equals("int") ? value : member).text + " == null";
    }

    /** Holds only if the value is of this type. */
    private String test(Value value, String type) {
        return g.pick("(Object) %s instanceof %s", "(Object) %s instanceof %s", "(Object) %s instanceof %s", "%2$s.class.isInstance(%1$s)",
            "((Object) %s).getClass() == %s.class", "%2$s.class.isAssignableFrom(%1$s.getClass())").formatted(value.text, type);
    }

    private static Value cast(Value value, String type) {
        return new Value("((" + type + ") (Object) " + value.text + ")", type);
    }

    /** Something in scope, or a reference that it holds. */
    private Value object() {
        Value value = known(), member = member(value);
        if (hierarchy.isSubtype(value.type, "Base") && g.oneIn(6)) {
            return new Value(value.text + ".held()", "Object");
        }
        return member != null && !member.type.equals("int") && g.oneIn(3) ? member : value;
    }

    private Value known() {
        return g.oneIn(3) ? scope.get(scope.size() - 1) : g.pick(scope);
    }

    private static String constant(String type) {
        return "C" + type.toUpperCase().replace("[]", "_");
    }
}
