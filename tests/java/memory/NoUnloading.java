// vm: -Xnoclassgc

import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;

public class NoUnloading {
    static class Guest {}

    static WeakReference<Class<?>> loadApart() throws Exception {
        URL[] path = {NoUnloading.class.getProtectionDomain().getCodeSource().getLocation()};
        return new WeakReference<>(new URLClassLoader(path, null).loadClass("NoUnloading$Guest"));
    }

    public static void main(String[] args) throws Exception {
        WeakReference<Class<?>> guest = loadApart();
        System.gc();
        System.out.println(guest.get());
        System.out.println("unloaded: " + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
