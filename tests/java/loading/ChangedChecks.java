// The class-file checks that differ between releases are those of the library's release.
// jdk: 11
// classpath: /usr/share/java/asm.jar
import java.util.function.Consumer;
import org.objectweb.asm.*;

public class ChangedChecks extends ClassLoader implements Opcodes {
    static void link(String what, int version, Consumer<ClassWriter> addition) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(version, ACC_PUBLIC | ACC_ABSTRACT, "Made", null, "java/util/ArrayList", new String[] {"java/io/Closeable"});
        addition.accept(writer);
        byte[] bytes = writer.toByteArray();
        try {
            new ChangedChecks().defineClass(null, bytes, 0, bytes.length).getMethods();
            System.out.println(what + ": linked");
        } catch (LinkageError e) {
            System.out.println(what + ": " + e.getClass().getSimpleName());
        }
    }

    public static void main(String[] args) {
        for (String name : new String[] {"a/", "/a", "/"}) {
            link(name, V1_2, writer -> writer.newClass(name));
            link(name + " in a descriptor", V1_2, writer -> writer.newNameType("f", "L" + name + ";"));
        }
        link("<clinit> with a parameter", V1_8, writer -> writer.newNameType("<clinit>", "(I)V"));
        link("<init> with a result", V1_8, writer -> writer.newNameType("<init>", "()J"));
        for (boolean isInterface : new boolean[] {false, true}) {
            link("the same in use, " + isInterface, V1_8, writer -> writer.newMethod("A", "<init>", "()J", isInterface));
            for (String owner : new String[] {"java/lang/AutoCloseable", "java/io/Closeable", "java/util/AbstractList", "java/lang/Object"}) {
                link("invokespecial " + owner + ", " + isInterface, V1_8, writer -> {
                    MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "f", "()V", null, null);
                    code.visitVarInsn(ALOAD, 0);
                    code.visitMethodInsn(INVOKESPECIAL, owner, "close", "()V", isInterface);
                    code.visitInsn(RETURN);
                    code.visitMaxs(0, 0);
                });
            }
        }
    }
}
