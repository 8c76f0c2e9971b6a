// jdk: 25
// vm: -XX:+RestoreMXCSROnJNICalls --enable-native-access=ALL-UNNAMED
/** A mode that a library sets and leaves is undone, on request. */
public class ModeLeftBehind {
    static volatile double tiny = Double.MIN_NORMAL, one = 1;

    static native void roundUp();

    public static void main(String[] args) {
        System.loadLibrary("ModeLeftBehind");
        System.out.println(Double.toHexString(tiny / 8));
        roundUp();
        System.out.println(Double.toHexString(one / 3));
    }
}
