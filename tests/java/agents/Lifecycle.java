// The phases, what can be had in each, and the properties that an agent sets before the library starts.
// jdk: 8
// vm: -Dgiven=1
// agent: native a=b,c
public class Lifecycle {
    public static void main(String[] args) {
        System.out.println("given " + System.getProperty("given"));
        System.out.println(System.getProperty("java.class.path").endsWith(":added.jar"));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
    }
}
