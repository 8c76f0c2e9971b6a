// jdk: 25
public class ScopedValues {
    static final ScopedValue<String> USER = ScopedValue.newInstance();

    static void overflow() {
        ScopedValue.where(USER, "deep").run(ScopedValues::overflow);
    }

    // An instance main method without arguments.
    void main() throws Exception {
        Thread[] threads = new Thread[50];
        String[] seen = new String[threads.length];
        for (int i = 0; i < threads.length; i++) {
            int index = i;
            threads[i] = Thread.startVirtualThread(() -> ScopedValue.where(USER, "user" + index).run(() -> {
                String before = USER.get();
                Thread.yield();
                seen[index] = before.equals(USER.get()) ? ScopedValue.where(USER, "inner").call(USER::get) + USER.get() : "lost";
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(String.join(" ", seen));

        ScopedValue.where(USER, "outer").run(() -> {
            try {
                overflow();
            } catch (StackOverflowError e) {
                System.out.println("after an overflow " + USER.get());
            }
        });
        System.out.println(USER.isBound());
    }
}
