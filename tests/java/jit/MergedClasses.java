// needs: optimizer
// mode: -Xbatch

/** Where paths that have each read an object's class meet, a later test is of their merge. It still guards the object's fields. */
public class MergedClasses {
    abstract static class Levels {
        abstract int count();

        abstract int limit(int level);
    }

    static final class Listed extends Levels {
        Table table = new Table();

        int count() {
            return table.limits.length;
        }

        int limit(int level) {
            return table.limits[level];
        }
    }

    static final class Single extends Levels {
        int bits = 0x7fff_fff1;

        int count() {
            return 1;
        }

        int limit(int level) {
            return Integer.MAX_VALUE;
        }
    }

    static final class Table {
        int[] limits = {1, 2, 4, 8, 16, 32};
    }

    static int level(Levels levels, int wanted) {
        for (int level = 0, count = levels.count(); level < count; level++) {
            if (wanted <= levels.limit(level)) return level;
        }
        return -1;
    }

    static final Levels SINGLE = new Single();

    static int levelOf(Levels given, boolean isGiven, int wanted) {
        return level(isGiven ? given : SINGLE, wanted);
    }

    public static void main(String[] args) {
        Levels[] all = {new Listed(), new Single()};
        long sum = 0;
        for (int round = 0; round < 60_000; round++) {
            sum += levelOf(all[round % 50 == 0 ? 1 : 0], round % 70 != 0, round % 40);
        }
        System.out.println(sum);
    }
}
