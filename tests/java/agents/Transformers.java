// A Java agent sees the library's classes as their loaders define them, and can add to both search paths.
// jdk: 11
// agent: java some=options
import java.io.File;
import java.io.FileOutputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.JarOutputStream;

public class Transformers implements ClassFileTransformer {
    static final List<String> WATCHED = List.of(
        "java/util/zip/Adler32", "java/sql/Date", "java/sql/Time", "com/sun/source/tree/Tree",
        "com/sun/source/tree/Scope", "Transformers$Own", "InBoot____", "InSystem__");
    static Instrumentation instrumentation;

    static class Own {}

    public static void premain(String options, Instrumentation given) {
        System.out.println(options);
        instrumentation = given;
        given.addTransformer(new Transformers());
    }

    @Override
    public byte[] transform(Module module, ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if (WATCHED.contains(name)) {
            Object source = domain == null ? null : domain.getCodeSource().getLocation().getProtocol();
            System.out.println(name + " " + module.getName() + " " + (loader == null ? null : loader.getName()) + " " + source);
        }
        return null;
    }

    /** A jar with one empty class, whose name has as many letters as `Template__`. */
    static JarFile jarWith(String name) throws Exception {
        byte[] template = ClassLoader.getSystemResourceAsStream("Template__.class").readAllBytes();
        String renamed = new String(template, StandardCharsets.ISO_8859_1).replace("Template__", name);
        File file = new File(name + ".jar").getAbsoluteFile();
        try (JarOutputStream out = new JarOutputStream(new FileOutputStream(file))) {
            out.putNextEntry(new JarEntry(name + ".class"));
            out.write(renamed.getBytes(StandardCharsets.ISO_8859_1));
        }
        return new JarFile(file);
    }

    public static void main(String[] args) throws Exception {
        instrumentation.appendToBootstrapClassLoaderSearch(jarWith("InBoot____"));
        instrumentation.appendToSystemClassLoaderSearch(jarWith("InSystem__"));
        for (String name : WATCHED) {
            Class.forName(name.replace('/', '.'));
        }
        System.out.println(instrumentation.getObjectSize(new long[1001]) - instrumentation.getObjectSize(new long[1]));
        Module base = Object.class.getModule();
        Module own = Transformers.class.getModule();
        instrumentation.redefineModule(base, Set.of(), Map.of(), Map.of("java.lang", Set.of(own)), Set.of(), Map.of());
        System.out.println(String.class.getDeclaredField("value").trySetAccessible());
    }
}

class Template__ {}
