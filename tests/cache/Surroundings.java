import java.sql.Driver;
import java.util.*;

/** Prints what the cache holds, and what it must not hold. */
public class Surroundings {
    public static void main(String[] args) {
        if (args.length > 0) {
            System.out.println(new Random().nextLong());
            return;
        }
        Module own = Surroundings.class.getModule(), base = Object.class.getModule();
        var modules = new TreeSet<String>();
        for (Module module : ModuleLayer.boot().modules()) {
            ClassLoader loader = module.getClassLoader();
            modules.add(module + " " + (loader == null ? null : loader.getName()) + " " + module.canRead(base)
                + module.getPackages().stream().filter(it -> module.isExported(it, own)).count());
        }
        modules.forEach(System.out::println);
        print(base.isOpen("java.lang", own), own.getClassLoader() == ClassLoader.getSystemClassLoader());
        print(Driver.class.getClassLoader() == ClassLoader.getPlatformClassLoader(), Driver.class.getPackage());
        print(ServiceLoader.load(java.nio.file.spi.FileSystemProvider.class).stream().count());
        print(System.getProperty("greeting"), System.getenv("GREETING"), System.getProperty("user.dir"));
        print(Locale.getDefault(), TimeZone.getDefault().getID(), System.getProperty("sun.jnu.encoding"));
        Runtime runtime = Runtime.getRuntime();
        print(runtime.availableProcessors(), runtime.maxMemory() < 50 << 20, Surroundings.class.desiredAssertionStatus());
    }

    static void print(Object... values) {
        System.out.println(Arrays.toString(values));
    }
}
