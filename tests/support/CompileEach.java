import java.io.ByteArrayOutputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import javax.tools.ToolProvider;

/**
 * Runs javac on the file `options` in each folder given, and leaves `compiled` or `errors` there.
 *
 * <p>One JVM serves all programs, yet their class names cannot clash and one's errors do not stop the others.
 */
public class CompileEach {
    public static void main(String[] folders) throws Exception {
        for (String folder : folders) {
            String[] options = Files.readAllLines(Paths.get(folder, "options")).toArray(new String[0]);
            ByteArrayOutputStream messages = new ByteArrayOutputStream();
            int status = ToolProvider.getSystemJavaCompiler().run(null, messages, messages, options);
            Files.write(Paths.get(folder, status == 0 ? "compiled" : "errors"), messages.toByteArray());
        }
    }
}
