/**
 * On JDK 8, a loader asks its parent first, and the class path's parent reads the extension folders. So a class that is
 * in both places comes from the extension loader, until that copy is removed.
 *
 * <p>Usage: put this class in app.jar, copy that to ext/, and run:
 * rjava -Djava.ext.dirs=ext -cp app.jar ExtensionLoader
 */
public class ExtensionLoader {
    public static void main(String[] args) {
        for (ClassLoader loader = ExtensionLoader.class.getClassLoader(); loader != null; loader = loader.getParent()) {
            System.out.println(loader.getClass().getName());
        }
    }
}
