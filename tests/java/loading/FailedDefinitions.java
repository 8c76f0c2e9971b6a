// A definition that fails leaves no metadata behind: together these would take several times the limit.
// mode: -XX:MaxMetaspaceSize=16m
// mode: -XX:StressGC=5000 -XX:+VerifyHeap
// classpath: /usr/share/java/asm.jar
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.util.*;
import java.util.concurrent.Callable;
import org.objectweb.asm.*;

public class FailedDefinitions extends ClassLoader implements Opcodes {
    static byte[] bulky(String name, String parent, String method, String... interfaces) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V11, ACC_PUBLIC, name, null, parent, interfaces);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, method, "()V", null, null);
        for (int i = 0; i < 60_000; i++) code.visitInsn(NOP);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        return writer.toByteArray();
    }

    static void repeat(String what, Callable<?> definition) throws Exception {
        Set<String> outcomes = new TreeSet<>();
        for (int i = 0; i < 400; i++) {
            try {
                definition.call();
                outcomes.add("defined");
            } catch (LinkageError e) {
                outcomes.add(e.getClass().getSimpleName());
            }
        }
        System.out.println(what + ": " + outcomes);
    }

    public static void main(String[] args) throws Exception {
        Map<String, byte[]> faulty = new LinkedHashMap<>();
        faulty.put("final superclass", bulky("A", "java/lang/String", "m"));
        faulty.put("class as interface", bulky("A", "java/lang/Object", "m", "java/lang/Thread"));
        faulty.put("final method", bulky("A", "java/lang/Object", "notify"));
        faulty.put("hidden superclass", bulky("A", "java/lang/AbstractStringBuilder", "m"));
        FailedDefinitions loader = new FailedDefinitions();
        for (var entry : faulty.entrySet()) {
            byte[] bytes = entry.getValue();
            repeat(entry.getKey(), () -> loader.defineClass(null, bytes, 0, bytes.length));
            repeat("weak", () -> MethodHandles.lookup().defineHiddenClass(bytes, false));
            repeat("strong", () -> MethodHandles.lookup().defineHiddenClass(bytes, false, ClassOption.STRONG));
        }
        byte[] sound = bulky("B", "java/lang/Object", "m");
        repeat("duplicate", () -> loader.defineClass(null, sound, 0, sound.length));
    }
}
