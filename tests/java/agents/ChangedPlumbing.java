// agent: java
// needs: compiler
// classpath: /usr/share/java/asm.jar
import static org.objectweb.asm.Opcodes.*;

import java.lang.instrument.*;
import java.security.ProtectionDomain;
import org.objectweb.asm.*;

/** The VM has shortcuts past the built-in loaders and past the constructors of boxes. An agent's change ends them. */
public class ChangedPlumbing implements ClassFileTransformer {
    static Instrumentation instrumentation;
    static Long kept;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Has the method record its argument in a system property, which the library's classes can reach. */
    public byte[] transform(ClassLoader loader, String type, Class<?> redefined, ProtectionDomain domain, byte[] file) {
        if (redefined == null) return null;
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(file).accept(new ClassVisitor(ASM9, writer) {
            public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
                boolean loads = name.equals("loadClass") && descriptor.startsWith("(Ljava/lang/String;)");
                boolean boxes = name.equals("<init>") && descriptor.equals("(J)V");
                return new MethodVisitor(ASM9, super.visitMethod(access, name, descriptor, signature, thrown)) {
                    public void visitCode() {
                        if (!loads && !boxes) return;
                        visitVarInsn(loads ? ALOAD : LLOAD, 1);
                        if (boxes) visitMethodInsn(INVOKESTATIC, "java/lang/Long", "toString", "(J)Ljava/lang/String;", false);
                        visitLdcInsn("seen");
                        String both = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;";
                        visitMethodInsn(INVOKESTATIC, "java/lang/System", "setProperty", both, false);
                        visitInsn(POP);
                    }
                };
            }
        }, 0);
        return writer.toByteArray();
    }

    static void box(long value) {
        kept = value;
    }

    public static void main(String[] args) throws Exception {
        instrumentation.addTransformer(new ChangedPlumbing(), true);
        instrumentation.retransformClasses(ClassLoader.class, Long.class);
        System.out.println(System.getProperty(java.util.zip.Adler32.class.getName()));
        for (int i = 0; i < 300_000; i++) box(1000);
        box(123456);
        System.out.println(System.getProperty("123456"));
    }
}
