// Native methods behind one prefix or two, and one whose function the agent replaces.
// agent: native
public class NativeBinding {
    static int found() {
        return 100 + one_found();
    }

    static native int one_found();

    static int registered() {
        return 100 + one_registered();
    }

    static int one_registered() {
        return 100 + two_one_registered();
    }

    static native int two_one_registered();

    static native int one_unwrapped();

    static native int replaced();

    static native void register();

    public static void main(String[] args) {
        register();
        System.out.println(found() + " " + found() + " " + registered() + " " + replaced());
        try {
            one_unwrapped();
        } catch (UnsatisfiedLinkError expected) {
            System.out.println(expected.getMessage());
        }
    }
}
