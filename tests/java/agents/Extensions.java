// agent: native
// jdk: 11

import java.net.URL;
import java.net.URLClassLoader;

/** Wrapping single JNI functions, and HotSpot's extensions for class unloading. */
public class Extensions {
    public static class Transient {}

    int whole = 1;
    double fraction = 1.5;

    float half(float value, int divisor) {
        return value / divisor;
    }

    static native void wrap(boolean isOn);
    native void useJni();
    static native void listenForUnloading();
    static native boolean hasUnloadedTransient();

    public static void main(String[] arguments) throws Exception {
        Extensions object = new Extensions();
        wrap(true);
        Thread other = new Thread(object::useJni);
        other.start();
        other.join();
        wrap(false);
        object.useJni();

        listenForUnloading();
        loadAndDrop();
        for (int i = 0; i < 500 && !hasUnloadedTransient(); i++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("unloaded: " + hasUnloadedTransient());
    }

    static void loadAndDrop() throws Exception {
        URL[] path = {Extensions.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            loader.loadClass("Extensions$Transient");
        }
    }
}
