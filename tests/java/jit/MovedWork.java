// vm: -Xmx24m
// needs: optimizer
// mode: -Xbatch -XX:StressGC=997 -XX:+VerifyIR
// mode: -Xbatch -XX:StressDeopt=1009 -XX:+VerifyIR

/** Allocations, stores, barriers and unlocking that the optimizer moves or leaves out must not be missed. */
public class MovedWork {
    static final int ROUNDS = 20_000;

    static final class Link {
        int value;
        Link next;
        Object payload;

        Link(int value, Link next) {
            this.value = value;
            this.next = next;
        }

        synchronized void add(int more) {
            value += more;
        }
    }

    static Link kept;
    int position;
    double total;
    Object latest;

    void consume(int[] numbers, Object[] things, int end) {
        while (position < end) {
            total += 100 / numbers[position];
            latest = things[position++];
        }
    }

    static void addBoth(Link link, int[] numbers, int index) {
        link.add(1);
        link.add(numbers[index]);
    }

    static boolean keepsIdentity(int round, int[] numbers, int index) {
        Link link = new Link(round, null);
        if (round % 8 == 0) {
            kept = link;
        }
        try {
            return numbers[index] < 0;
        } catch (ArrayIndexOutOfBoundsException outside) {
            return link == kept && link.value == round;
        }
    }

    /** The outer object can be old by the time it gets the inner ones. */
    static Link filledLate(int round) {
        Link outer = new Link(round, null);
        Object[] parts = new Object[3];
        for (int at = 0; at < 3 + (round & 1); at++) {
            parts[at % 3] = new int[] {round, at};
            outer.next = new Link(at, outer.next);
        }
        outer.payload = parts;
        return outer;
    }

    static int copied(int[] source, int length, int count) {
        int[] copy = new int[length];
        try {
            System.arraycopy(source, 0, copy, 0, count);
        } catch (IndexOutOfBoundsException tooMany) {
            return java.util.Arrays.hashCode(copy);
        }
        return copy[0] + copy[count - 1] + copy[count] + copy[length - 1];
    }

    static int hoard(int round) {
        Link link;
        try {
            link = new Link(round, kept);
        } catch (OutOfMemoryError full) {
            kept = null;
            return -1;
        }
        if (round % 4 == 0) {
            kept = link;
        }
        return link.value & 1;
    }

    public static void main(String[] args) {
        int[] numbers = new int[40];
        Object[] things = new Object[40];
        java.util.Arrays.setAll(numbers, at -> at + 1);
        java.util.Arrays.setAll(things, at -> "thing " + at);
        MovedWork work = new MovedWork();
        Link counter = new Link(0, null);
        Link[] recent = new Link[64];
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            work.position = 0;
            work.consume(numbers, things, 40);
            addBoth(counter, numbers, round % 40);
            sum += keepsIdentity(round, numbers, round % 40) ? 1 : 0;
            Link old = recent[round % 64];
            sum += old == null ? 0 : old.next.next.value + ((int[]) ((Object[]) old.payload)[2])[0];
            recent[round % 64] = filledLate(round);
        }
        System.out.println(sum);

        work.position = numbers[25] = 0;
        try {
            work.consume(numbers, things, 40);
        } catch (ArithmeticException expected) {
            System.out.println(work.position + " " + work.total + " " + work.latest);
        }
        try {
            addBoth(counter, numbers, 40);
        } catch (ArrayIndexOutOfBoundsException expected) {
            System.out.println(counter.value + " " + Thread.holdsLock(counter));
        }
        System.out.println(keepsIdentity(16, numbers, 40));

        int[] source = new int[5000];
        java.util.Arrays.fill(source, 77);
        for (int round = 0; round < ROUNDS; round++) {
            sum += copied(source, 4001 + round % 9, 3000 + round % 1000) + java.util.Arrays.copyOf(source, 5003)[5000];
        }
        System.out.println(sum + " " + copied(source, 6000, 5500));

        byte[][] ballast = new byte[1000][16 << 10];
        int round = 0;
        while (hoard(round++) >= 0) {}
        System.out.println("the handler around the allocation has run, with ballast " + ballast.length);
    }
}
