// javac: --release 8
public class OldClass {
    static final int FIXED = Integer.getInteger("absent", 7);
    static int loose;

    // after parsing: 0 Load(FIXED)
    // after parsing: 1 Load(loose)
    static int sum() {
        return FIXED + loose;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 2000; round++) {
            loose = sum();
        }
    }
}
