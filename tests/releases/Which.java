import java.util.logging.Level;

/** Says which VM it runs on, and from which home. */
public class Which {
    public static void main(String[] args) {
        if (System.getProperty("library") != null) {
            System.load(System.getProperty("library"));
        }
        System.out.println(Level.INFO + " " + System.getProperty("java.vm.vendor") + " " + System.getProperty("java.home"));
    }
}
