// agent: native
// HotSpot 11 misses some allocations.
// jdk: 17
// vm: -Xmx64m -Xlog:disable
// mode: -XX:StressGC=50000

import java.lang.reflect.Array;

/** The events of allocation and exhaustion, in cold and in hot code, with callbacks that run Java. */
public class Allocations {
    static final int SAMPLED = 86, BY_VM = 84;
    static volatile Object sink;
    static int seen, misplaced;
    static String expectedPlace;

    static class Item implements Cloneable {
        Object next;
        long a, b, c, d, e;

        Item copy() throws CloneNotSupportedException {
            return (Item) clone();
        }
    }

    static native void listen(int event, boolean isOn);
    static native int setInterval(int bytes);
    static native Object allocateThroughJni(Class<?> type);

    /** The agent calls this for each `Item`, and each array of them. */
    static void heard(Object object, String place) {
        seen++;
        if (!place.equals(expectedPlace) || object instanceof Item[] && ((Item[]) object).length != 3) misplaced++;
        if (seen % 997 == 0) System.gc();
    }

    static Item makeItem(Item next) {
        Item item = new Item();
        item.next = next;
        sink = item;
        return item;
    }

    static Item[] makeArray() {
        return new Item[3];
    }

    interface Work { void run() throws Exception; }

    static int count(int event, String place, int times, Work work) throws Exception {
        expectedPlace = place;
        listen(event, true);
        // HotSpot starts to sample once the thread's buffer has been used up.
        for (int i = 0; i < 1000 && event == SAMPLED; i++) sink = new byte[10_000];
        seen = 0;
        for (int i = 0; i < times; i++) work.run();
        listen(event, false);
        return seen;
    }

    public static void main(String[] arguments) throws Exception {
        Item item = new Item();
        Work items = () -> {
            if (makeItem(makeItem(null)).next == null) throw new AssertionError();
        };
        System.out.println("a negative interval: " + setInterval(-1));
        // A million items of 56 bytes.
        setInterval(56_000);
        int samples = count(SAMPLED, "makeItem", 500_000, items);
        System.out.println("about a thousand samples: " + (samples > 700 && samples < 1400));

        setInterval(0);
        System.out.println("every item: " + count(SAMPLED, "makeItem", 5000, items));
        System.out.println("every array: " + count(SAMPLED, "makeArray", 5000, () -> sink = makeArray()));
        System.out.println("through JNI: " + count(SAMPLED, "allocateThroughJni", 100, () -> allocateThroughJni(Item.class)));

        System.out.println("by bytecode: " + count(BY_VM, "", 100, items));
        System.out.println("by JNI: " + count(BY_VM, "", 100, () -> allocateThroughJni(Item.class)));
        System.out.println("by cloning: " + count(BY_VM, "clone", 5000, () -> sink = item.copy()));
        System.out.println("by reflection: " + count(BY_VM, "newArray", 5000, () -> sink = Array.newInstance(Item.class, 3)));
        System.out.println("misplaced: " + misplaced);

        for (int length : new int[] {100_000_000, Integer.MAX_VALUE}) {
            try {
                sink = new long[length];
            } catch (OutOfMemoryError e) {
                System.out.println("then " + e.getMessage());
            }
        }
    }
}
