// The error of an initializer that runs out of heap is still the cause of each later NoClassDefFoundError.
// jdk: 25
// vm: -Xmx16m
public class StarvedInitializer {
    static Object[] hoard;

    static class Starved {
        static boolean done;
        static { while (!done) hoard = new Object[] {hoard}; }
    }

    public static void main(String[] args) {
        for (int use = 0; use < 3; use++) {
            try {
                Starved.done = true;
            } catch (OutOfMemoryError e) {
                hoard = null;
            } catch (NoClassDefFoundError e) {
                System.out.println(e.getCause().toString().contains("OutOfMemoryError"));
            }
        }
    }
}
