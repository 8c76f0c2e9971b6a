// vm: -Xss256m
public class LargeMainStack {
    public static void main(String[] args) {
        System.out.println(depth(300_000));
    }

    static int depth(int remaining) {
        return remaining == 0 ? 0 : 1 + depth(remaining - 1);
    }
}
