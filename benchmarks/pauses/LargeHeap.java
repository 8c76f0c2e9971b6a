import java.util.Random;

/** Keeps 1 GiB of small objects alive, and serves requests whose objects die soon. One in 10,000 replaces an old one. */
public class LargeHeap {
    /** 128 bytes with its array. */
    static final class Item {
        final byte[] payload = new byte[88];
        Item related;
        int uses;
    }

    public static void main(String[] args) {
        Item[][] shelves = new Item[8192][1024];
        for (Item[] shelf : shelves) {
            for (int i = 0; i < shelf.length; i++) {
                shelf[i] = new Item();
            }
        }
        System.gc();
        System.out.println("steady");
        Random random = new Random(1);
        Item[] recent = new Item[4096];
        for (int request = 0; request < 600_000_000; request++) {
            Item item = recent[request % recent.length] = new Item();
            if (request % 10_000 == 0) {
                Item[] shelf = shelves[random.nextInt(shelves.length)];
                item.related = shelf[0];
                shelf[1 + random.nextInt(shelf.length - 1)] = item;
            }
        }
        System.out.println(shelves[0][0].uses + recent[0].payload.length);
    }
}
