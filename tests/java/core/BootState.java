// What the library sees of the VM's own bookkeeping.
import java.lang.reflect.Proxy;
import java.util.*;

public class BootState {
    public static void main(String[] args) {
        System.out.println(Thread.activeCount());

        // A proxy puts a class that comes from no file into the boot loader.
        Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, arguments) -> null);
        List<Package> packages = Arrays.asList(Package.getPackages());
        System.out.println(packages.contains(null) + " " + packages.contains(String.class.getPackage()));
    }
}
