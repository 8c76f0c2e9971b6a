import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** Writes the source of the program for a seed: a subclass of Support whose methods call only later ones. */
final class Generator {
    private static final int METHODS = 4;
    private static final String[] INTS = {
        "0", "1", "-1", "2", "3", "5", "7", "8", "10", "16", "31", "32", "33", "63", "64", "127", "128", "-128", "255",
        "1000", "65535", "65536", "-7", "0x7fffffff", "0x80000000", "0x55555555",
    };
    private static final String[] LONGS = {
        "0L", "1L", "-1L", "3L", "10L", "64L", "0xffffffffL", "0x80000000L", "1000000007L", "0x123456789abL",
        "Long.MAX_VALUE", "Long.MIN_VALUE",
    };
    private static final String[] REALS = {"0.0", "-0.0", "1.0", "0.5", "-3.25", "4.0", "1e10", "0.1"};

    private record Variable(String name, String type, boolean isAssignable) {}

    private final Random random;
    private final boolean usesVectors;
    private final StringBuilder text = new StringBuilder();
    private final List<Variable> scope = new ArrayList<>();
    private final List<String> counters = new ArrayList<>();
    private int method;
    private int names;
    private int indentation;

    private Generator(int seed) {
        random = new Random(seed * 0x9e3779b97f4a7c15L);
        usesVectors = seed % 8 == 3;
    }

    static String program(int seed) {
        Generator generator = new Generator(seed);
        generator.line(Vectors.IMPORTS);
        generator.braces("public class P" + seed + " extends Support", () -> {
            if (seed % 4 == 2) {
                new Correlations(generator).members();
                return;
            }
            for (generator.method = 0; generator.method < METHODS; generator.method++) {
                generator.method();
            }
        });
        return generator.text.toString();
    }

    private void method() {
        braces((oneIn(6) ? "synchronized " : "") + "long m" + method + "(int a, long b, double c, Cell e)", () -> {
            scope.addAll(List.of(variable("a", "int"), variable("b", "long"), variable("c", "double"), variable("e", "Cell")));
            declare("float", "(float) c");
            for (int count = oneIn(5) ? 14 : random.nextInt(4); count > 0; count--) {
                declare();
            }
            int declared = scope.size();
            for (int count = 2 + random.nextInt(5 - method); count > 0; count--) {
                statement(method < 2 ? 3 : 2);
            }
            List.copyOf(scope.subList(0, declared)).forEach(this::observe);
            line("return " + number("long", 2) + ";");
        });
    }

    private void observe(Variable variable) {
        if (!oneIn(4)) {
            line(switch (variable.type) {
                case "Cell" -> "if (%s != null) note(%<s.i + %<s.l);";
                case "int[]" -> "note(%s[0] + %<s[%<s.length - 1]);";
                case "Integer" -> "note((int) %s);";
                default -> "note(%s);";
            }, variable.name);
        }
    }

    void statement(int depth) {
        if (depth > 0 && counters.isEmpty() && usesVectors && oneIn(3)) {
            new Vectors(this).statement();
            return;
        }
        if (depth > 0 && counters.size() < 2 && oneIn(5)) {
            new Shapes(this).statement();
            return;
        }
        switch (random.nextInt(depth == 0 ? 12 : 27)) {
            case 0, 1 -> declare();
            case 2, 3, 4 -> {
                String type = numericType();
                line("%s %s %s;", place(type, 1), pick("=", "+=", "-=", "*="), number(type, 3));
            }
            case 5 -> line("%s %s %s;", narrowPlace(1), pick("+=", "^=", "|=", ">>>="), number("int", 2));
            case 6 -> line("%s = %s;", oneIn(4) ? pick("kept", cell(0) + ".next") : assignable("Cell"), cell(2));
            case 7 -> line("note(%s);", number(numericType(), 3));
            case 8 -> line("if (%s) %s;", rarely(), jump());
            case 9 -> line(method + 1 == METHODS || counters.size() > 1 ? "vi++;" : "b += " + call() + ";");
            case 10 -> library();
            case 11 -> line("if (%s) %s = %s;", condition(1), assignable("int"), number("int", 1));
            case 12, 13 -> {
                block("if (" + condition(2) + ")", depth);
                if (oneIn(2)) {
                    block("else", depth);
                }
            }
            case 14 -> block("if (" + rarely() + ")", depth);
            case 15, 16, 17 -> loop(depth);
            case 18, 19, 20 -> arrayLoop();
            case 21 -> choice(depth);
            case 22, 23, 24 -> attempt(depth);
            case 25 -> retry(depth);
            default -> block("synchronized (" + (oneIn(3) ? "this" : cell(1)) + ")", depth);
        }
    }

    private String jump() {
        return switch (random.nextInt(counters.isEmpty() ? 3 : 7)) {
            case 0 -> "return " + number("long", 1);
            case 1 -> "throw new Signal(" + number("int", 1) + ")";
            case 2 -> oneIn(4) ? "exhaust(" + named("int") + ")" : "b += nest(" + cell(1) + ", " + number("int", 0) + " & 15)";
            default -> pick("break", "continue") + " loop" + pick(counters);
        };
    }

    private void library() {
        String kind = pick("i", "l", "b", "c");
        switch (random.nextInt(9)) {
            case 5, 6, 7, 8 -> new Intrinsics(this).statement();
            case 0 -> line("System.arraycopy(%s, %s & 31, %s, %s & 31, %s);", array(kind), number("int", 0),
                array(kind), number("int", 0), oneIn(3) ? pick("1", "3") : number("int", 0) + " & 33");
            case 1 -> line("note(java.util.Arrays.equals(%s, %s.clone()) ? 1 : 0);", array(kind), array(kind));
            case 2 -> line("note(new StringBuilder().append(%s).append(fc).toString().hashCode());", number("int", 1));
            case 3 -> line("cells[%s & 7] = %s;", number("int", 1), cell(1));
            default -> line("if (%s) %sb = %s;", rarely(), kind, oneIn(2) ? kind + "a" : kind + "b.clone()");
        }
    }

    private void declare() {
        switch (random.nextInt(9)) {
            case 0, 1 -> declare("Cell", cell(2));
            case 2 -> declare("int[]", oneIn(3) ? array("i") : "new int[] {" + number("int", 1) + ", " + number("int", 1) + pick("}", "}.clone()"));
            case 3 -> declare("Integer", number("int", 1));
            default -> {
                String type = numericType();
                declare(type, number(type, 2));
            }
        }
    }

    private void declare(String type, String value) {
        String name = "v" + names++;
        line("%s %s = %s;", type, name, value);
        scope.add(variable(name, type));
    }

    private void loop(int depth) {
        if (counters.size() > 1) {
            return;
        }
        String counter = "i" + names++;
        String low = oneIn(3) ? "(" + number("int", 0) + " & 7)" : pick("0", "0", "1", "2");
        String high = counters.isEmpty() && method < 2
            ? pick("ia.length", "20", "(" + number("int", 0) + " & 31)", "12 + phase * 11", "LENGTH - 2")
            : pick("3", "6", "(" + number("int", 0) + " & 7)");
        String step = pick("1", "1", "1", "2", "3");
        String header = switch (random.nextInt(8)) {
            case 0 -> "int # = %2$s - 1; # >= %1$s; # -= %3$s";
            case 1 -> "int # = %2$s; # > %1$s; # -= %3$s";
            case 2 -> "int # = %s; # <= %s; # += %s";
            case 3 -> "int # = 0x7fffffff - 9 + %s; # < 0x7fffffff && # > 0; # += %3$s";
            case 4 -> "int # = 1 + %s; # < %s; # = # * 2 + %s";
            default -> "int # = %s; # < %s; # += %s";
        };
        counters.add(counter);
        scope.add(new Variable(counter, "int", false));
        block("loop" + counter + ": for (" + header.replace("#", counter).formatted(low, high, step) + ")", depth);
        scope.remove(scope.size() - 1);
        counters.remove(counter);
    }

    private void arrayLoop() {
        if (counters.isEmpty()) {
            new ArrayLoops(this).loop();
        }
    }

    private void choice(int depth) {
        int spacing = oneIn(3) ? 37 : 1, cases = 2 + random.nextInt(8);
        braces("switch (" + number("int", 1) + " % " + (cases + 1) * spacing + ")", () -> {
            for (int index = 0; index < cases; index++) {
                block(index == 2 ? "default:" : "case " + (index - 1) * spacing + ":", Math.min(depth, index < 2 ? 2 : 1));
                line(oneIn(4) ? "" : "break;");
            }
        });
    }

    private void attempt(int depth) {
        block("try", depth);
        boolean catches = !oneIn(5);
        if (catches) {
            String name = "x" + names++, caught = pick("RuntimeException", "RuntimeException", "ArithmeticException | Signal",
                "IndexOutOfBoundsException", "NullPointerException | ClassCastException", "OutOfMemoryError | Signal");
            braces("catch (" + caught + " " + name + ")", () -> {
                line(oneIn(2) ? "a++;" : "a += " + name + ".getClass().getName().length();");
                statement(0);
            });
        }
        if (!catches || oneIn(4)) {
            block("finally", 1);
        }
    }

    /** A loop whose only way round is its handler. */
    private void retry(int depth) {
        String left = "r" + names++;
        braces("for (int " + left + " = " + pick("2", "3", "a & 3") + "; ; )", () -> {
            braces("try", () -> {
                statement(Math.min(depth - 1, 1));
                line(pick("if (%s > 0) throw new Signal(0);", "note(1 / (%s > 0 ? 0 : 1));", "note(ia[%s * LENGTH]);", "note((%s > 0 ? null : kept).i);"), left);
                line("break;");
            });
            braces("catch (RuntimeException x" + names++ + ")", () -> line("if (%s-- == 0) break;", left));
        });
    }

    private String call() {
        int callee = method + 1 + random.nextInt(METHODS - method - 1);
        return "m%d(%s, %s, %s, %s)".formatted(callee, number("int", 1), number("long", 0), number("double", 0), cell(1));
    }

    String number(String type, int depth) {
        if (depth == 0) {
            return oneIn(4) ? constant(type) : oneIn(4) ? place(type, 0) : named(type);
        }
        Supplier<String> operand = () -> number(type, random.nextInt(depth));
        int form = random.nextInt(20);
        return switch (form) {
            case 0, 1, 2, 3 -> "(" + operand.get() + pick(" + ", " - ", " * ") + operand.get() + ")";
            case 4 -> "(" + operand.get() + pick(" / ", " % ") + divisor(type, operand) + ")";
            case 5 -> "(" + condition(depth - 1) + " ? " + operand.get() + " : " + operand.get() + ")";
            case 6, 7 -> "((" + type + ") " + number(numericType(), depth - 1) + ")";
            case 8 -> "Math." + pick("min(", "max(") + operand.get() + ", " + operand.get() + ")";
            case 9 -> pick("Math.abs(", "(- ") + operand.get() + ")";
            case 10, 11 -> place(type, depth);
            default -> isReal(type) ? real(type, operand) : integer(type, form, operand, depth);
        };
    }

    private String divisor(String type, Supplier<String> operand) {
        return isReal(type) || oneIn(6) ? operand.get() : oneIn(2) ? pick("(" + constant(type) + " | 2)", "2", "8", "0x40000000") : "(" + operand.get() + " | 1)";
    }

    private String real(String type, Supplier<String> operand) {
        if (oneIn(5)) {
            // The powers whose every bit is certain.
            String arguments = oneIn(4) ? pick("0.0", "-0.0", "1.0", "Double.NaN", "-1 / 0.0") + ", " + operand.get()
                : operand.get() + ", " + pick("0.0", "-0.0", "0.5", "1.0", "2.0", "1 / 0.0", "-1 / 0.0", "Double.NaN", "phase % 3");
            return "((" + type + ") Math.pow(" + arguments + "))";
        }
        return oneIn(2) ? operand.get() : "((" + type + ") Math." + pick("sqrt(", "floor(", "ceil(", "rint(", "round(") + operand.get() + "))";
    }

    private String integer(String type, int form, Supplier<String> operand, int depth) {
        String box = type.equals("int") ? "Integer." : "Long.";
        String value = switch (form) {
            case 12, 13 -> operand.get() + pick(" & ", " | ", " ^ ") + operand.get();
            case 14, 15 -> operand.get() + pick(" << ", " >> ", " >>> ") + (oneIn(3) ? number("int", 0) : constant("int"));
            case 16 -> oneIn(2) ? narrowPlace(depth) : pick("(byte) ", "(char) ", "(short) ") + operand.get();
            case 17 -> box + switch (random.nextInt(4)) {
                case 0 -> pick("bitCount(", "numberOfLeadingZeros(", "numberOfTrailingZeros(", "reverseBytes(", "signum(");
                case 1 -> pick("compare(", "compareUnsigned(", "divideUnsigned(", "remainderUnsigned(") + operand.get() + ", ";
                case 2 -> pick("rotateLeft(", "rotateRight(") + operand.get() + ", (int) ";
                default -> "valueOf(";
            } + operand.get() + ")";
            case 18 -> pick(cell(1), "((Step) " + cell(1) + ")") + ".apply(" + number("int", depth - 1) + ")";
            default -> oneIn(8) ? "Math." + pick("add", "subtract", "multiply") + "Exact(" + operand.get() + " >> 1, " + operand.get() + " >> 20)"
                : oneIn(2) ? cell(1) + ".bump(" + number("int", 0) + ")" : named("Integer");
        };
        return "((" + type + ") (" + value + "))";
    }

    /** Something that can be assigned. */
    private String place(String type, int depth) {
        String kind = type.substring(0, 1);
        return switch (random.nextInt(7)) {
            case 0 -> isReal(type) || oneIn(2) ? "f" + kind : "s" + kind;
            case 1, 2 -> array(kind) + "[" + index(depth) + "]";
            case 3 -> type.equals("float") ? "ff" : cell(depth) + "." + kind;
            case 4 -> type.equals("int") && has("int[]") ? named("int[]") + "[" + pick("0", "1", "a & 1") + "]" : assignable(type);
            default -> assignable(type);
        };
    }

    private String narrowPlace(int depth) {
        return oneIn(3) ? pick("fs", "fc", cell(0) + ".b") : array(pick("b", "c", "s")) + "[" + index(depth) + "]";
    }

    private String index(int depth) {
        if (!counters.isEmpty() && !oneIn(3)) {
            return pick(counters) + pick("", "", "", " + 1", " - 1 + 2 * 1", " * 2", " + phase", " + " + pick(counters), " - phase / 4");
        }
        return oneIn(12) ? "a" : oneIn(4) ? pick("0", "1", "63") : number("int", Math.max(depth - 1, 0)) + pick(" & 63", " & ia.length - 1", " >>> 26");
    }

    String array(String kind) {
        return kind + pick("a", "b");
    }

    String cell(int depth) {
        return switch (random.nextInt(depth == 0 ? 5 : 12)) {
            case 0 -> "kept";
            case 5, 6 -> "new " + pick("Cell(", "Cell(", "Doubler(") + number("int", depth - 1) + ")";
            case 7 -> "new Cell(" + number("int", 0) + ").link(" + cell(depth - 1) + ")" + pick("", ".next");
            case 8 -> "(" + condition(depth - 1) + " ? " + cell(depth - 1) + " : " + cell(depth - 1) + ")";
            case 9 -> "cells[" + number("int", depth - 1) + " & 7]";
            case 11 -> "((Cell) (Object) " + cell(depth - 1) + ")";
            case 10 -> "(" + rarely() + " ? " + pick("null", "(Doubler) " + named("Cell"), named("Cell") + ".next") + " : " + cell(0) + ")";
            default -> named("Cell");
        };
    }

    String condition(int depth) {
        String type = numericType();
        return switch (random.nextInt(depth == 0 ? 7 : 12)) {
            case 0 -> "(" + number("int", 0) + (oneIn(4) ? " % 4" : " & " + constant("int")) + ") " + pick("==", "!=") + " 0";
            case 1 -> rarely();
            case 7 -> "(" + condition(depth - 1) + pick(" && ", " || ", " ^ ") + condition(depth - 1) + ")";
            case 8 -> "!(" + condition(depth - 1) + ")";
            case 9 -> "((Object) " + cell(depth - 1) + pick(" instanceof Doubler)", " instanceof Divider)", " instanceof Marked)", " == null)");
            case 11 -> "((Cell) " + pick("loose[a & 3]", "loose[fi & 1]") + pick(" == null)", " != null)");
            case 10 -> "((Object) " + cell(depth - 1) + " == " + cell(depth - 1) + ")";
            default -> number(type, depth) + pick(" < ", " <= ", " > ", " >= ", " == ", " != ") + number(type, depth);
        };
    }

    /** Never true until the method has been optimized. */
    String rarely() {
        return "(phase == " + (1 + random.nextInt(5)) + " && (" + named("int") + " & 3) == 1)";
    }

    String constant(String type) {
        return "(" + switch (type) {
            case "int" -> pick(INTS);
            case "long" -> pick(LONGS);
            default -> pick(REALS) + type.charAt(0);
        } + ")";
    }

    String newName() {
        return "n" + names++;
    }

    private boolean has(String type) {
        return scope.stream().anyMatch(it -> it.type.equals(type));
    }

    String named(String type) {
        return has(type) ? pick(scope.stream().filter(it -> it.type.equals(type)).toList()).name : "a";
    }

    String assignable(String type) {
        return pick(scope.stream().filter(it -> it.type.equals(type) && it.isAssignable).toList()).name;
    }

    private static Variable variable(String name, String type) {
        return new Variable(name, type, true);
    }

    private String numericType() {
        return pick("int", "int", "int", "int", "long", "long", "float", "double");
    }

    static boolean isReal(String type) {
        return type.equals("float") || type.equals("double");
    }

    private void block(String header, int depth) {
        braces(header, () -> {
            for (int count = 1 + random.nextInt(depth); count > 0; count--) {
                statement(depth - 1);
            }
        });
    }

    void braces(String header, Runnable body) {
        int declared = scope.size();
        line(header + " {");
        indentation++;
        body.run();
        indentation--;
        line("}");
        scope.subList(declared, scope.size()).clear();
    }

    void line(String format, Object... arguments) {
        text.append("    ".repeat(indentation)).append(arguments.length == 0 ? format : format.formatted(arguments)).append('\n');
    }

    int below(int limit) {
        return random.nextInt(limit);
    }

    boolean oneIn(int odds) {
        return random.nextInt(odds) == 0;
    }

    String pick(String... choices) {
        return pick(List.of(choices));
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
