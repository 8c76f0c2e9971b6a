// vm: -Xmx64m -XX:SoftRefLRUPolicyMSPerMB=0

import java.lang.ref.SoftReference;

/** With no time allowed, a soft referent still lasts while it is used between any two collections. */
public class SoftPolicy {
    public static void main(String[] args) throws Exception {
        SoftReference<Object> used = new SoftReference<>(new Object()), unused = new SoftReference<>(new Object());
        for (int round = 0; round < 3; round++) {
            System.out.println("the used one is there: " + (used.get() != null));
            // The clock counts milliseconds.
            Thread.sleep(5);
            System.gc();
        }
        System.out.println("the unused one is there: " + !unused.refersTo(null));
    }
}
