// Agents hear of the end once, though no shutdown hook runs, and can still run Java code.
// agent: native
// exit: 3
public class DeathByHalt {
    public static void main(String[] args) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        Runtime.getRuntime().halt(3);
    }

    static void farewell() {
        System.out.println("farewell from " + Thread.currentThread().getName());
    }
}
