// needs: optimizer

/** Two values turn out to be one only after parsing. What tests in a loop say of them does not hold before the loop. */
public class LateEquals {
    boolean changes;
    LateEquals next = this;
    int value = 3;

    int last(int first, int count) {
        for (int i = 0; i < count; i++) if (changes) first = i;
        return first;
    }

    LateEquals last(LateEquals first, int count) {
        for (int i = 0; i < count; i++) if (changes) first = this;
        return first;
    }

    int divides(int x, int count) {
        changes = false;
        int y = last(x, count), sum = 0;
        for (int i = 0; i < count; i++) {
            int digit;
            if ((i & 1) == 0) {
                if (x < 0 || x > 9) continue;
                digit = x;
            } else {
                if (y < 0 || y > 9) continue;
                digit = y;
            }
            sum += count / (digit + 1);
        }
        return sum;
    }

    static int sum(LateEquals link, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) if (link != null) sum += link.next.value;
        return sum;
    }

    int readsNull(int count) {
        changes = false;
        return sum(last(null, count), count);
    }

    public static void main(String[] args) {
        LateEquals it = new LateEquals();
        long sum = 0;
        for (int round = 0; round < 30_000; round++) {
            it.changes = (round & 1) == 0;
            sum += it.last(round, 5) + it.last(it, 5).value + sum(round % 8 == 0 ? null : it, 20);
        }
        for (int round = 0; round < 100_000; round++) {
            int x = round % 14 - 2;
            sum += it.divides(x == -1 ? 3 : x, 20) + it.readsNull(20);
        }
        System.out.println(sum + " " + it.divides(-1, 20));
    }
}
