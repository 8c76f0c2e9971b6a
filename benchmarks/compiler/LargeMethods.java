import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Prints a table of how long the compilers take for one method, as it grows toward the limit of 64 KiB. */
public class LargeMethods {
    static final int[] SIZES = {250, 500, 1000, 2000};
    /** A name, a statement in which # stands for its number, and what surrounds the statements. */
    static final String[][] SHAPES = {
        {"Arithmetic", "x = x * # + a[x >>> 9 & 63]; a[y & 63] = x; y ^= x;", "%s"},
        {"Branches", "if ((x & 64) == 0) y += a[x & 63]; else y ^= #; x = x * 31 + y;", "%s"},
        {"Loops", "for (int i = 0; i < n; i++) x += a[i] ^ y; y += x * #;", "%s"},
        {"Calls", "x = mix(x, y + #); pair = new int[] {x, y}; y += pair[1] >> 3;", "int[] pair; %s"},
        {"Handlers", "try { x += a[y & 63] / (x | 1); y = y * # + x; } catch (RuntimeException e) { y++; }", "%s"},
        {"Cases", "case #: x = x * # + y; y ^= a[x & 63]; break;", "for (int i = 0; i < 99; i++) switch (x + i & 2047) { %s }"},
    };

    public static void main(String[] args) throws Exception {
        // So that what surrounds the measured methods is compiled beforehand.
        milliseconds(generate(SHAPES[0], 1));
        System.out.println("| Statements |" + IntStream.of(SIZES).mapToObj(it -> " " + it + " |").collect(Collectors.joining()));
        System.out.println("|---|" + IntStream.of(SIZES).mapToObj(it -> "--:|").collect(Collectors.joining()));
        for (String[] shape : SHAPES) {
            System.out.print("| " + shape[0] + " |");
            for (int size : SIZES) System.out.print(" " + milliseconds(generate(shape, size)) + " ms |");
            System.out.println();
        }
    }

    static Method generate(String[] shape, int size) throws Exception {
        String statements = IntStream.range(0, size).mapToObj(it -> shape[1].replace("#", "" + it)).collect(Collectors.joining("\n"));
        String source = "public class Generated { static int mix(int a, int b) { return a * 7 + b; }"
                + " public static int run(int x, int y, int[] a, int n) { " + String.format(shape[2], statements) + " return x + y; } }";
        Path folder = Files.createDirectory(Paths.get(shape[0] + size));
        Path file = Files.write(folder.resolve("Generated.java"), source.getBytes());
        if (javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, file.toString()) != 0) System.exit(1);
        ClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
        return loader.loadClass("Generated").getMethod("run", int.class, int.class, int[].class, int.class);
    }

    static long milliseconds(Method method) throws Exception {
        long before = ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
        int[] numbers = IntStream.range(0, 64).map(it -> it * it).toArray();
        for (int round = 0, sum = 1; round < 6000; round++) sum += (int) method.invoke(null, sum, round, numbers, 3 + round % 16);
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime() - before;
    }
}
