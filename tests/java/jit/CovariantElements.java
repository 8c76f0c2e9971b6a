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

    public static void main(String[] args) {
        Link link = new Link();
        link.next = link;
        Object[][] arrays = {new Link[] {link}, new Link[] {link}, new Object[] {new Bits()}, new Bits[] {new Bits()}};
        long sum = 0;
        for (int round = 0; round < 40_000; round++) {
            Object[] array = arrays[round & 3];
            sum += loaded(array, 30) + stored(array, array[0], 30);
        }
        System.out.println(sum);
    }
}
