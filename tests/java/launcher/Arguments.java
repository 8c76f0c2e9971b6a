// vm: -Dcolour=green -Dempty -ea
// args: one "t w o" "" @file -version * grüße 😀
public class Arguments {
    public static void main(String[] args) {
        for (String argument : args) {
            System.out.println(argument.length() + " <" + argument + ">");
        }
        for (String key : new String[] {"colour", "empty", "sun.java.launcher"}) {
            System.out.println(key + " <" + System.getProperty(key) + ">");
        }
        System.out.println(Arguments.class.desiredAssertionStatus());
        System.out.println(Thread.currentThread().getName() + " " + new Throwable().getStackTrace().length);
    }
}
