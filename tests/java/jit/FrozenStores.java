// needs: optimizer

/** What was stored before a constructor ended is seen through its final fields, however the object is published. */
public class FrozenStores {
    static final class Cell {
        int value;
    }

    static final class Holder {
        final Cell cell;
        final int least;

        Holder(Cell cell, int least) {
            this.cell = cell;
            this.least = least;
        }
    }

    static Holder shared = new Holder(new Cell(), 0);
    static volatile boolean isDone;

    static void count(Cell cell) {
        for (int i = 1; i <= 1000; i++) {
            cell.value = i;
            shared = new Holder(cell, i);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread writer = new Thread(() -> {
            for (int round = 0; round < 30_000; round++) count(new Cell());
            isDone = true;
        });
        writer.start();
        boolean hasSeenStale = false;
        while (!isDone) {
            Holder holder = shared;
            hasSeenStale |= holder.cell.value < holder.least;
        }
        writer.join();
        System.out.println("stale: " + hasSeenStale);
    }
}
