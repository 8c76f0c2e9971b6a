import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Statements in the shapes that escape analysis and the loop passes look for. */
final class Shapes {
    /** Objects that merge, go round loops, hold each other and their locks, and escape on some paths. */
    private static final String[] OBJECTS = {
        "Cell #a = new Cell($int); if ($sometimes) kept = #a; $statement note(#a.i + ia[$index]); note(#a == kept ? 1 : 0);",
        "Cell #a = new Cell($int); int #n = #a.i; if ($sometimes) kept = #a; note(ia[$index]); if ($rarely) { #a.i++; note(kept); } note(#n);",
        "Cell #a = new Cell($int); fi++; if ($sometimes) { fi++; cells[$int & 7] = #a; #a.i++; } else { $statement note(#a.i); }",
        "Cell #a = $condition ? new Cell($int) : new Cell($int).link($cell); $statement note(#a.i); note(#a.next);",
        "Cell #a = new Cell($int), #b = $condition ? #a : new Cell($int); #b.i += $int; if ($rarely) note(#a); note(#a.i - #b.i);",
        "Cell #a = new Cell($int), #b = new Cell($int); for (int #k = 0; #k < $count; #k++) { Cell #c = #a; #a = #b; #b = #c; #a.l += #k; if ($rarely) note(#b); } note(#a.l + #a.i);",
        "Cell #a = $either; for (int #k = 0; #k < $count; #k++) { #a = new Cell(#a == null ? 1 : #a.i + $int); $statement } if ($sometimes) kept = #a; else if (#a != null) note(#a.i);",
        "Cell #a = new Cell(1).link(new Cell($int)); for (int #k = 0; #k < $count; #k++) { if ($condition) #a.next = new Cell(#a.next.i + #k); else #a.next.l++; if ($seldom) kept = #a.next; } note(#a.next.i + #a.next.l);",
        "Cell #a = new Cell($int), #b = #a; for (int #k = 0; #k < $count; #k++) { #b.i++; if ($condition) #b = new Cell(#k); } note(#a.i + 3 * #b.i);",
        "Cell #a = new Cell($int), #b = new Cell($int).link(#a); #a.next = #b; $statement if ($sometimes) { kept = #b; note(kept.next.next == #b ? #a.i : 0); } else note(#a.next.next.i);",
        "Cell #a = new Cell($int); synchronized (#a) { #a.bump($int); if ($sometimes) { kept = #a; note(Thread.holdsLock(kept) ? 1 : 0); } $statement } note(#a.i);",
        "Cell #a = $condition ? new Cell(1) : new Cell($int); synchronized (#a) { synchronized (this) { if ($rarely) note(Thread.holdsLock(#a) ? 1 : 0); #a.i++; } } if ($sometimes) kept = #a;",
        "Integer #a = $int; for (int #k = 0; #k < $count; #k++) { if ($condition) #a += #k; if ($rarely) note(#a == (Integer) (int) #a ? 1 : 0); } if ($sometimes) note(((Object) #a).toString().length()); note((int) #a);",
        "int[] #a = {$int, $int, 3}; for (int #k = 0; #k < $count; #k++) { #a = new int[] {#a[1], #a[2], #a[0] + #k}; } if ($sometimes) note(#a[a & 1]); note(#a[2] + #a.length);",
        "Cell #a = $condition ? null : new Cell($int); if (#a != null) { note(#a.i); $statement } else fi++;",
        "Cell #a = new Cell($int); try { #a.l = 7 / ($int & 3); $statement } catch (ArithmeticException #x) { kept = #a; } note(#a.l);",
        "Cell #a = new Cell($int); try { #a.next = java.util.Arrays.asList(cells).get(a % 10); } catch (IndexOutOfBoundsException #x) { kept = #a; } $statement if ($rarely) note(#a.next);",
    };

    /** Long counters, several counters, counters in fields, invariant tests, and locks that follow each other. */
    private static final String[] LOOPS = {
        "for (long #k = $start; #k < $end; #k += $step) { note(la[(int) java.util.Objects.checkIndex(#k + $shift, (long) LENGTH)]); }",
        "for (long #k = $end; #k >= $start; #k -= $step) { fl += java.util.Objects.checkIndex(#k * 4 + $shift, $limit); }",
        "for (int #k = 0; #k <= (int) $end; #k += $step) { fl ^= java.util.Objects.checkIndex(8L * (#k + (int) $shift), $limit); ib[#k & 63]++; }",
        "for (long #k = Long.MAX_VALUE - 20 + $start; #k <= Long.MAX_VALUE - 5 + phase && #k > 0; #k += $step) { fl += #k; }",
        "int #j = (int) $start; for (int #k = 0; #k < $count; #k += $step) { ib[#j] += ia[#k]; #j += $step; } note(#j);",
        "int #j = 50; long #m = b; for (int #k = (int) $start; #k < $count; #k++, #j -= $step, #m += 3) { lb[#k] = #m + ia[#j]; } note(#m + #j);",
        "for (fi = (int) $start; fi < $count; fi += $step) { fl += ia[fi + (int) $shift]; if ($seldom) break; }",
        "Cell #a = $cell, #b = $cell; for (int #k = 0; #k < $count; #k++) { #a.i += #k; if ($condition) #b.i ^= 5; note(#a.i + ia[$index]); }",
        "for (int #k = 0; #k < $count; #k++) { fl += 100 / (ia[#k] & 127 | phase - 5); sl++; }",
        "java.nio.ByteBuffer #a = $buffer; #a.limit(40 + (a & 16) + phase / 4); while (#a.hasRemaining()) #a.putLong(b++); #a.flip(); while (#a.remaining() > $shift) note(#a.getInt()); note(#a.position() + ba[9]);",
        "java.nio.ByteBuffer #a = $buffer; for (int #k = 0; #k < $count; #k += $step) { #a.putShort(#k + (int) $shift, (short) (ba[#k] + #k)); note(ba[3] + #a.get(2)); }",
        "boolean #t = $sometimes; int #n = 0; for (int #k = 0; #k < $count; #k++) { if (#t) #n += ia[#k]; else { $statement } if (#n > 1 << 28) break; } note(#n);",
        "Cell #a = $cell; for (int #k = 0; #k < $count; #k++) { if (#a instanceof Doubler) fi += #a.i; else if (#a != null) #a.l++; if (ia[#k] == a) return #k; }",
        "Cell #a = $cell; #a.bump(1); #a.bump(ia[$index]); if ($rarely) note(Thread.holdsLock(#a) ? 1 : 0); #a.bump(2); for (int #k = 0; #k < $count; #k++) #a.bump(ia[#k + (int) $shift]);",
        "fi = $int; ib[1] = a; note(7 / ($int | phase - 5)); fi = $int; ib[$int & 1] = 5; kept = $cell; ib[1] = 2; kept = $cell;",
    };

    /** Work that is safe only after a test in its loop, which does not look at the work's own operands. */
    private static final String[] GUARDED = {
        "Object[] #r = rows[a & 3]; for (int #k = 0; #k < $count; #k++) { if (#r[0] == null) break; if (#r instanceof Cell[]) { Cell[] #c = new Cell[1]; System.arraycopy(#r, 0, #c, 0, 1); fl += #c[0].next.i; } }",
        "Object[] #r = rows[a & 3]; Cell[] #o = (Cell[]) rows[0]; for (int #k = 0; #k < $count; #k++) { if (#r[0] == null) break; if (#r instanceof Cell[] #c) for (int #j = 0; #j < 2; #j++) { fl += #c[0].next.i; #c = #o; } }",
        "int #x = (a & 15) - 3, #n = $count, #d; changes = $sometimes; note(last(#x, #n)); changes = false; int #y = last(#x, #n); for (int #k = 0; #k < $count; #k++) { if ((#k & 1) == 0) { if (#x < 0 || #x > 9) continue; #d = #x; } else { if (#y < 0 || #y > 9) continue; #d = #y; } fl += #n / (#d + 1); }",
    };

    private static final Pattern HOLE = Pattern.compile("\\$(\\w+)");

    private final Generator generator;

    Shapes(Generator generator) {
        this.generator = generator;
    }

    /** In a template `#` starts a new name, and `$` a hole. */
    void statement() {
        String template = generator.pick(generator.oneIn(12) ? GUARDED : generator.oneIn(2) ? OBJECTS : LOOPS).replace("#", generator.newName());
        generator.braces("if (phase >= 0)", () -> {
            String[] parts = template.split("\\$statement");
            for (int index = 0; index < parts.length; index++) {
                if (index > 0) {
                    generator.braces("", () -> generator.statement(0));
                }
                generator.line(HOLE.matcher(parts[index]).replaceAll(hole -> Matcher.quoteReplacement(fill(hole.group(1)))));
            }
        });
    }

    private String fill(String hole) {
        return "(" + switch (hole) {
            case "int" -> generator.number("int", 1);
            case "cell" -> generator.cell(1);
            case "either" -> generator.oneIn(2) ? generator.cell(0) : "new Cell(a)";
            case "condition" -> generator.condition(1);
            case "rarely" -> generator.rarely();
            case "sometimes" -> "(a & " + generator.pick("1", "3", "7") + ") == 1";
            case "seldom" -> generator.oneIn(2) ? generator.rarely() : "(checksum & 31) == 3";
            case "index" -> generator.pick("a & 63", "phase * 13", "a");
            case "count" -> generator.pick("12", "a & 15", "14 + phase", "(a & 7) + 11");
            case "start" -> generator.pick("0L", "1L", "a & 3L", "2L - phase");
            case "end" -> generator.pick("20L", "b & 31", "30L + 7 * phase");
            case "shift" -> generator.pick("0L", "3L", "(long) phase", "phase == 4 ? b : 1");
            case "limit" -> generator.pick("400L", "Long.MAX_VALUE", "300L - 50 * phase");
            case "step" -> generator.pick("1", "1", "2", "3", "4");
            case "buffer" -> generator.pick("java.nio.ByteBuffer.wrap(ba)", "direct.clear()");
            default -> throw new IllegalArgumentException(hole);
        } + ")";
    }
}
