// A security manager is asked about a restricted package once for each protection domain, supertypes included.
// vm: --add-exports java.base/sun.security.util=ALL-UNNAMED
// javac: --add-exports java.base/sun.security.util=ALL-UNNAMED
import sun.security.util.*;

public class RestrictedPackages {
    static class UsesKnown { static final Object TYPE = Debug.class; }

    static class UsesNew { static final Object TYPE = DerValue.class; }

    static class Implements implements Length { public int length() { return 0; } }

    @SuppressWarnings("removal")
    public static void main(String[] args) {
        System.out.println(Debug.class);
        System.setSecurityManager(new SecurityManager());
        // Some of these lie in restricted packages, where they use classes of their own.
        System.out.println(java.security.Security.getProviders().length);
        for (String name : new String[] {"UsesKnown", "UsesNew", "Implements"}) {
            try {
                System.out.println(Class.forName("RestrictedPackages$" + name));
            } catch (Throwable refusal) {
                System.out.println(refusal + ", " + refusal.getCause());
            }
        }
    }
}
