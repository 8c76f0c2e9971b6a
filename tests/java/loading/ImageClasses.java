import java.util.*;
import java.util.stream.*;

/** A class of the JDK is the same whether its loader is asked or the VM resolves it, also when both happen at once. */
public class ImageClasses {
    public static void main(String[] args) throws Exception {
        ClassLoader platform = ClassLoader.getPlatformClassLoader();
        var names = Stream.of("Array Blob Clob Date Driver NClob Ref RowId SQLData SQLXML Savepoint Struct Time Types".split(" "))
            .map("java.sql."::concat).toList();
        var asking = new Thread(() -> {
            try {
                for (String name : names) platform.loadClass(name);
            } catch (Throwable e) {
                System.out.println(e);
            }
        });
        asking.start();
        for (String name : names) {
            Class<?> type = Class.forName(name, false, platform);
            System.out.println(type + " " + (type == platform.loadClass(name)) + " " + type.getModule() + " "
                + type.getProtectionDomain().getCodeSource().getLocation()
                + (type.getPackage() == platform.getDefinedPackage("java.sql")));
        }
        asking.join();
        for (String missing : List.of("java.sql.Missing", "java.util.Missing")) {
            try {
                Class.forName(missing);
            } catch (ClassNotFoundException e) {
                System.out.println(e + " " + e.getStackTrace()[0].getMethodName());
            }
        }
    }
}
