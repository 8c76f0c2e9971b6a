import java.util.*;

/** A large table of objects that die in middle age, under steady short-lived allocation. */
public class Sessions {
    static class Session {
        final byte[] token = new byte[48];
        final List<String> visits = new ArrayList<>();
    }

    public static void main(String[] args) {
        Session[] table = new Session[300_000];
        SplittableRandom random = new SplittableRandom(4);
        long sum = 0;
        for (int i = 0; i < 4_000_000; i++) {
            int slot = random.nextInt(table.length);
            if (table[slot] == null || table[slot].visits.size() == 6) {
                table[slot] = new Session();
            }
            table[slot].visits.add("/page/" + i);
            sum += table[slot].visits.toArray(new String[0])[0].length() + table[slot].token.length;
        }
        System.out.println(sum);
    }
}
