public class FirstCall {
    private static native String greet(String name, int times);

    public static void main(String[] args) {
        System.loadLibrary("FirstCall");
        System.out.println(greet("native code", 3));
    }
}
