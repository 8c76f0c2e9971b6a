// needs: optimizer

/** Only a test of its array says what class an element has, so nothing may be read from it before that test. */
public class CovariantElements {
    static final class Link {
        Link next;
        int value = 1;
    }

    static final class Bits {
        int first = 0x7fff_fff1, second = 0x7fff_fff1;
    }

    static int loaded(Object[] array, int count) {
        if (array[0] == null) return -1;
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (array instanceof Link[]) sum += ((Link[]) array)[0].next.value;
            sum ^= i;
        }
        return sum;
    }

    static int stored(Object[] array, Object element, int count) {
        if (element == null) return -1;
        array[0] = element;
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (array instanceof Link[]) sum += ((Link[]) array)[0].next.value;
            sum ^= i;
        }
        return sum;
    }

    static int copied(Object[] array, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (array[0] == null) break;
            if (array instanceof Link[]) {
                Link[] copy = new Link[1];
                System.arraycopy(array, 0, copy, 0, 1);
                sum += copy[0].next.value;
            }
        }
        return sum;
    }

    /** The array has no class in the inner loop, until that is written out. */
    static int flattened(Object[] array, Link[] other, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (array[0] == null) break;
            if (array instanceof Link[] links) {
                for (int j = 0; j < 2; j++) {
                    sum += links[0].next.value;
                    links = other;
                }
            }
        }
        return sum;
    }

    /** In the inner loop the element is kept in a register. */
    static int promoted(Object[] array, Object element, int count) {
        if (element == null) return -1;
        array[0] = element;
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (array instanceof Link[] links) {
                for (int j = 0; j < count; j++) {
                    array[0] = element;
                    sum += links[0].next.value;
                }
            }
        }
        return sum;
    }

    static int nested(Object[][] rows, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (rows[0][0] == null) break;
            if (rows instanceof Link[][]) {
                Link[][] copy = new Link[1][];
                System.arraycopy(rows, 0, copy, 0, 1);
                sum += copy[0][0].next.value;
            }
        }
        return sum;
    }

    public static void main(String[] args) {
        Link link = new Link();
        link.next = link;
        Object[][] arrays = {new Link[] {link}, new Link[] {link}, new Object[] {new Bits()}, new Bits[] {new Bits()}};
        Link[] links = {link};
        Object[][][] tables = {new Link[][] {links}, new Link[][] {links}, {arrays[2]}, {arrays[3]}};
        long sum = 0;
        for (int round = 0; round < 40_000; round++) {
            Object[] array = arrays[round & 3];
            sum += loaded(array, 30) + stored(array, array[0], 30);
            sum += copied(array, 30) + flattened(array, links, 30);
            sum += promoted(array, array[0], 12) + nested(tables[round & 3], 30);
        }
        System.out.println(sum);
    }
}
