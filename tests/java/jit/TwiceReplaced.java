// needs: optimizer

/** An object that is allocated on one path by a first round of escape analysis, and on none by the second. */
public class TwiceReplaced {
    static final class Cell {
        int value;
        Cell chosen;
    }

    static int total;

    static int throughLocal(int number, boolean isRare) {
        Cell cell = new Cell(), chosen = null;
        if ((number & 3) == 0) {
            cell.value = number;
            chosen = cell;
        }
        total += number;
        if (chosen == null) return 0;
        if (isRare) {
            chosen.value++;
            return cell == chosen ? cell.value : -1;
        }
        return chosen.value;
    }

    static int throughField(int number, boolean isRare) {
        Cell cell = new Cell(), holder = new Cell();
        if ((number & 3) == 0) {
            cell.value = number;
            holder.chosen = cell;
        }
        Cell chosen = holder.chosen;
        if (chosen == null) return 0;
        if (isRare) {
            chosen.value++;
            return cell == chosen ? cell.value : -1;
        }
        return chosen.value;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int number = 0; number < 100_000; number++) {
            sum += throughLocal(number, false) + throughField(number, false);
        }
        System.out.println(sum + " " + throughLocal(40, true) + " " + throughField(40, true));
    }
}
