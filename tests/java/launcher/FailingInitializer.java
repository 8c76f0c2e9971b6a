// exit: 1
// compare: stderr
public class FailingInitializer {
    static {
        System.out.println("initializing");
        if (true) {
            throw new IllegalStateException("no");
        }
    }

    public static void main(String[] args) {
        System.out.println("not reached");
    }
}
