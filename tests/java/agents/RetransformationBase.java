// Where a retransformation starts after a redefinition. That changed between releases.
// jdk: 11
// agent: java
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;

public class RetransformationBase implements ClassFileTransformer {
    static Instrumentation instrumentation;

    static class Subject {
        static String text() {
            return "as compiled";
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static byte[] edit(byte[] bytes, String text) {
        return new String(bytes, StandardCharsets.ISO_8859_1).replace("as compiled", text).getBytes(StandardCharsets.ISO_8859_1);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        return redefined == Subject.class ? edit(bytes, "transformed") : null;
    }

    static void redefineAndRetransform(byte[] bytes) throws Exception {
        instrumentation.redefineClasses(new ClassDefinition(Subject.class, bytes));
        System.out.println(Subject.text());
        instrumentation.retransformClasses(Subject.class);
        System.out.println(Subject.text());
    }

    public static void main(String[] args) throws Exception {
        byte[] original = ClassLoader.getSystemResourceAsStream("RetransformationBase$Subject.class").readAllBytes();
        redefineAndRetransform(edit(original, "redefined 1"));
        ClassFileTransformer transformer = new RetransformationBase();
        instrumentation.addTransformer(transformer, true);
        redefineAndRetransform(original);
        instrumentation.removeTransformer(transformer);
        redefineAndRetransform(edit(original, "redefined 2"));
    }
}
