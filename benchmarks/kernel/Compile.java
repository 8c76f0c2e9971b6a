import java.nio.file.*;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** A large program that is mostly warming up: javac, compiling these benchmarks again and again. */
public class Compile {
    public static void main(String[] args) throws Exception {
        Stream<String> sources = Files.list(Paths.get(args[0], "kernel")).map(Path::toString).sorted();
        String[] options = Stream.concat(Stream.of("-proc:none", "-d", "."), sources).toArray(String[]::new);
        for (int round = 0; round < 15; round++) {
            System.out.println(ToolProvider.getSystemJavaCompiler().run(null, null, null, options));
        }
    }
}
