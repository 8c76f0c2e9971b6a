import java.nio.file.Paths;
import javax.tools.ToolProvider;

/** A large program that ends before it is warm: javac, on one small file. */
public class Javac {
    public static void main(String[] args) {
        String source = Paths.get(args[0], "start", "Script.java").toString();
        System.out.println(ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", "-d", ".", source));
    }
}
