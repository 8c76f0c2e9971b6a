// Past a limit on class metadata a definition throws OutOfMemoryError, and works again once classes can be unloaded.
// vm: -XX:MaxMetaspaceSize=16m
// mode: -XX:CompressedClassSpaceSize=4m -XX:+VerifyHeap
// classpath: /usr/share/java/asm.jar
import java.util.*;
import org.objectweb.asm.*;

public class MetadataLimits {
    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    /** Its bulk is code, which no VM shares between classes. */
    static byte[] classOfSize(int bytes) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(Opcodes.V11, Opcodes.ACC_PUBLIC, "Filler", null, "java/lang/Object", null);
        for (int method = 0; method < bytes / 20_000; method++) {
            MethodVisitor code = writer.visitMethod(Opcodes.ACC_STATIC, "m" + method, "()V", null, null);
            for (int i = 0; i < 20_000; i++) code.visitInsn(Opcodes.NOP);
            code.visitInsn(Opcodes.RETURN);
            code.visitMaxs(0, 0);
        }
        return writer.toByteArray();
    }

    static void fill(byte[] bytes, int atLeast) {
        List<Class<?>> kept = new ArrayList<>();
        try {
            while (true) kept.add(new Loader().define(bytes));
        } catch (OutOfMemoryError e) {
            int defined = kept.size();
            kept.clear();
            System.out.println(List.of("Metaspace", "Compressed class space").contains(e.getMessage()));
            System.out.println(defined >= atLeast);
        }
    }

    public static void main(String[] args) {
        byte[] small = classOfSize(0), large = classOfSize(100_000);
        fill(small, 2000);
        fill(large, 20);
        fill(small, 2000);
        // What small classes have freed serves larger ones.
        for (int size = 20_000; size < 3_000_000; size *= 3) {
            byte[] bytes = classOfSize(size);
            for (int defined = 0; defined < 30 << 20; defined += size) new Loader().define(bytes);
        }
        System.out.println("reused");
    }
}
