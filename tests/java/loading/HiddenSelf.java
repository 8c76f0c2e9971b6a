// A hidden class's name in a descriptor means another class, or none.
import java.io.InputStream;
import java.lang.invoke.MethodHandles;

public class HiddenSelf {
    static class PassesItself {
        static void take(PassesItself it) {}
        void give() { take(this); }
    }

    static class UsesItself {
        int value;
        int twice() { return value + new UsesItself().value; }
    }

    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"PassesItself", "UsesItself"}) {
            try (InputStream file = HiddenSelf.class.getResourceAsStream("HiddenSelf$" + name + ".class")) {
                System.out.println(MethodHandles.lookup().defineHiddenClass(file.readAllBytes(), true).lookupClass().isHidden());
            } catch (LinkageError e) {
                System.out.println(e.getClass());
            }
        }
    }
}
