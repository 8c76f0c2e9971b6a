import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import javax.tools.ToolProvider;

/** Generates and compiles programs, and compares each of rjava's tiers on them with the interpreter of the HotSpot that runs this. */
public class Fuzz {
    private static final int BATCH = 200;
    private static final String HOME = System.getProperty("java.home"), HOTSPOT = HOME + "/bin/java";
    private static final String OPTIMIZED = "-Xbatch -XX:+VerifyIR -XX:BaselineThreshold=2 -XX:CompileOnly=P*,Support*,*.Math,*.Integer,*.Long"
        + ",*.Objects,*.Preconditions,*.String,*.StringLatin1,*.StringUTF16,java.nio.*,jdk.internal.misc.*"
        + ",jdk.incubator.vector.*,jdk.internal.vm.vector.* -XX:CompileCommand=quiet -XX:CompileCommand=exclude,P*::drive";
    private static final List<String> MODES = List.of(
        "-Xint",
        "-XX:TieredStopAtLevel=3 -XX:BaselineThreshold=1",
        OPTIMIZED + " -XX:OptimizeThreshold=100 -XX:ReoptimizeThreshold=0",
        OPTIMIZED + " -XX:OptimizeThreshold=70 -XX:UseAVX=0 -XX:StressDeopt=97",
        OPTIMIZED + " -XX:OptimizeThreshold=3 -XX:UseAVX=2 -XX:StressGC=3000");

    /** Takes rjava's path, a folder for the programs, the first seed, and the number of programs. */
    public static void main(String[] args) throws Exception {
        if (!System.getProperty("java.vm.name").endsWith("Server VM") || System.getProperty("java.vm.name").contains("rjava")) {
            throw new IllegalStateException("JAVA_HOME must name a JDK with HotSpot");
        }
        Path folder = Path.of(args[1]);
        int start = Integer.parseInt(args[2]), end = start + Integer.parseInt(args[3]), differences = 0;
        for (int first = start; first < end; first += BATCH) {
            int count = Math.min(BATCH, end - first);
            compile(folder, first, count);
            differences += compare(args[0], folder, first, count);
        }
        System.out.println((end - start) + " programs, " + MODES.size() + " modes, " + differences + " differences");
        System.exit(differences == 0 ? 0 : 1);
    }

    private static void compile(Path folder, int first, int count) throws IOException {
        List<String> arguments = new ArrayList<>(List.of("-proc:none", "-nowarn", "-Xlint:none", Vectors.MODULE, "-cp", folder.toString()));
        for (int seed = first; seed < first + count; seed++) {
            arguments.add(Files.writeString(folder.resolve("P" + seed + ".java"), Generator.program(seed)).toString());
        }
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new)) != 0) {
            throw new IllegalStateException("a generated program does not compile");
        }
    }

    private static int compare(String rjava, Path folder, int first, int count) throws Exception {
        List<String> expected = run(HOTSPOT, "-Xint -XX:+UseSerialGC", folder, first, count);
        if (expected.size() != count) {
            throw new IllegalStateException("HotSpot failed on seed " + (first + expected.size()));
        }
        int differences = 0;
        for (String mode : MODES) {
            List<String> actual = run(rjava, mode, folder, first, count);
            // After a crash, only the first missing line says anything.
            for (int index = 0; index < Math.min(count, actual.size() + 1); index++) {
                if (index == actual.size() || !actual.get(index).equals(expected.get(index))) {
                    System.out.printf("differs: %s %s -cp %s Support %d 1%n", rjava, mode, folder, first + index);
                    differences++;
                }
            }
        }
        return differences;
    }

    private static List<String> run(String java, String mode, Path folder, int first, int count) throws Exception {
        List<String> command = new ArrayList<>(List.of(java, Vectors.MODULE));
        command.addAll(List.of(mode.split(" ")));
        command.addAll(List.of("-cp", folder.toString(), "Support", "" + first, "" + count));
        Path output = folder.resolve("output");
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile()).redirectOutput(output.toFile());
        builder.environment().put("JAVA_HOME", HOME);
        Process process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        if (!process.waitFor(10, TimeUnit.MINUTES)) {
            process.destroyForcibly().waitFor();
        }
        return Files.readAllLines(output).stream().takeWhile(line -> line.matches("-?\\d+")).toList();
    }
}
