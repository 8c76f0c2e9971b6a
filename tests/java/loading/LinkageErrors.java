// Classes that do not fit together, as after one of them has changed.
// classpath: /usr/share/java/asm.jar
import static org.objectweb.asm.Opcodes.*;

import java.lang.reflect.InvocationTargetException;
import java.util.*;
import java.util.function.Consumer;
import org.objectweb.asm.*;

public class LinkageErrors {
    static final String OBJECT = "java/lang/Object";
    static final int INTERFACE = ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT;

    /** A loader of classes that are described here. */
    static class World extends ClassLoader {
        final Map<String, ClassWriter> classes = new HashMap<>();
        ClassWriter last;

        World() { super("world", null); }

        World type(int access, String name, String parent, String... interfaces) {
            classes.put(name, last = new ClassWriter(ClassWriter.COMPUTE_MAXS));
            last.visit(V17, access, name, null, parent, interfaces);
            return access == INTERFACE ? this : method(ACC_PUBLIC, "<init>", code -> {
                code.visitVarInsn(ALOAD, 0);
                code.visitMethodInsn(INVOKESPECIAL, parent, "<init>", "()V", false);
            });
        }

        World type(String name, String... interfaces) { return type(ACC_PUBLIC, name, OBJECT, interfaces); }

        World with(Consumer<ClassWriter> change) {
            change.accept(last);
            return this;
        }

        World field(int access) { return with(it -> it.visitField(access, "f", "I", null, null)); }

        World method(int access) { return method(access, "m", code -> {}); }

        World method(int access, String name, Consumer<MethodVisitor> body) {
            MethodVisitor code = last.visitMethod(access, name, "()V", null, null);
            if ((access & ACC_ABSTRACT) == 0) {
                body.accept(code);
                code.visitInsn(RETURN);
                code.visitMaxs(0, 0);
            }
            return this;
        }

        protected Class<?> findClass(String name) throws ClassNotFoundException {
            ClassWriter writer = classes.get(name.replace('.', '/'));
            if (writer == null) throw new ClassNotFoundException(name);
            byte[] bytes = writer.toByteArray();
            return defineClass(name, bytes, 0, bytes.length);
        }

        /** Twice, since a failure must repeat. */
        void run(String label, Consumer<MethodVisitor> body) throws Exception {
            type("Main").method(ACC_PUBLIC | ACC_STATIC, "run", body);
            for (int attempt = 0; attempt < 2; attempt++) {
                try {
                    loadClass("Main").getMethod("run").invoke(null);
                    System.out.println(label + ": runs");
                } catch (InvocationTargetException e) {
                    System.out.println(label + ": " + e.getCause().toString().replaceAll("@\\p{XDigit}+", "@"));
                }
            }
        }
    }

    static Consumer<MethodVisitor> create(String name) {
        return code -> {
            code.visitTypeInsn(NEW, name);
            code.visitInsn(DUP);
            code.visitMethodInsn(INVOKESPECIAL, name, "<init>", "()V", false);
        };
    }

    static Consumer<MethodVisitor> call(int opcode, String holder) {
        Consumer<MethodVisitor> call = code -> code.visitMethodInsn(opcode, holder, "m", "()V", opcode == INVOKEINTERFACE);
        return opcode == INVOKESTATIC ? call : create("A").andThen(call);
    }

    static Consumer<MethodVisitor> get(String holder) {
        return code -> code.visitFieldInsn(GETSTATIC, holder, "f", "I");
    }

    static World declaring(int access) { return new World().type(INTERFACE, "I", OBJECT).method(access); }

    public static void main(String[] args) throws Exception {
        int open = ACC_PUBLIC, unbuilt = ACC_PUBLIC | ACC_ABSTRACT;
        new World().run("missing class", create("A"));
        new World().type(open, "A", "B").run("missing superclass", create("A"));
        new World().type(open, "A", "B").type(open, "B", "A").run("circle", create("A"));
        new World().type(open | ACC_FINAL, "B", OBJECT).type(open, "A", "B").run("final superclass", create("A"));
        new World().type(0, "p/B", OBJECT).type(open, "A", "p/B").run("hidden superclass", create("A"));
        new World().type("B").type("A", "B").run("class as interface", create("A"));
        declaring(open).type(open, "A", "I").run("interface as superclass", create("A"));
        declaring(open).with(it -> it.visitPermittedSubclass("B")).type("A", "I").run("sealed", create("A"));
        new World().type("B").method(open | ACC_FINAL).type(open, "A", "B").method(open).run("final method", create("A"));
        new World().type(unbuilt, "A", OBJECT).run("abstract class", create("A"));
        new World().type(0, "p/A", OBJECT).run("hidden class", create("p/A"));

        new World().type("A").run("missing field", get("A"));
        new World().type("A").field(open).run("instance field", get("A"));
        new World().type("A").field(ACC_PRIVATE | ACC_STATIC).run("private field", get("A"));
        new World().type("p/A").field(ACC_PROTECTED | ACC_STATIC).run("protected field", get("p/A"));
        new World().type("A").field(open | ACC_STATIC | ACC_FINAL).run("final field", code -> {
            code.visitInsn(ICONST_0);
            code.visitFieldInsn(PUTSTATIC, "A", "f", "I");
        });

        new World().type("A").run("missing method", call(INVOKEVIRTUAL, "A"));
        new World().type("A").method(open).run("instance method", call(INVOKESTATIC, "A"));
        new World().type("A").method(open | ACC_STATIC).run("static method", call(INVOKEVIRTUAL, "A"));
        new World().type("A").method(ACC_PRIVATE).run("private method", call(INVOKEVIRTUAL, "A"));
        new World().type("A").with(it -> it.visitNestHost("Main")).method(ACC_PRIVATE).run("false nestmate", call(INVOKEVIRTUAL, "A"));
        new World().type("A").method(open).run("class for interface", call(INVOKEINTERFACE, "A"));
        new World().type(unbuilt, "B", OBJECT).method(unbuilt).type(open, "A", "B").run("abstract method", call(INVOKEVIRTUAL, "B"));
        declaring(open).type("A", "I").run("interface for class", call(INVOKEVIRTUAL, "I"));
        declaring(open).type("A", "I").run("default", call(INVOKEVIRTUAL, "A"));
        declaring(open).type("A").run("not implemented", call(INVOKEINTERFACE, "I"));
        declaring(unbuilt).type("A", "I").run("no implementation", call(INVOKEINTERFACE, "I"));
        declaring(unbuilt).type("A", "I").method(0).run("package implementation", call(INVOKEINTERFACE, "I"));
        declaring(open | ACC_STATIC).type("A", "I").run("static is not inherited", call(INVOKESTATIC, "A"));
        declaring(open).type(INTERFACE, "J", OBJECT).method(open).type("A", "I", "J").run("two defaults", call(INVOKEVIRTUAL, "A"));
        new World().type("C").method(open).type(unbuilt, "B", "C").method(unbuilt).type(open, "A", "B")
                .run("abstract again", call(INVOKEVIRTUAL, "C"));
        declaring(unbuilt).type(unbuilt, "B", OBJECT, "I").method(unbuilt).type(open, "A", "B")
                .run("abstract in a class", call(INVOKEINTERFACE, "I"));
        declaring(unbuilt).type(unbuilt, "B", OBJECT, "I").method(ACC_PROTECTED | ACC_ABSTRACT).type(open, "A", "B")
                .run("abstract and protected", call(INVOKEINTERFACE, "I"));
        declaring(unbuilt).method(open, "other", code -> {}).type("A", "I").run("beside a default", call(INVOKEINTERFACE, "I"));
        declaring(open).type(INTERFACE, "J", OBJECT, "I").method(unbuilt).type("A", "J").run("default undone", call(INVOKEVIRTUAL, "A"));
        new World().type("A").with(it -> it.visitNestHost("[LA;")).method(ACC_PRIVATE).run("array as host", call(INVOKEVIRTUAL, "A"));
        new World().type("A").run("handle of a missing type",
                code -> code.visitLdcInsn(new Handle(H_GETSTATIC, "A", "f", "LAbsent;", false)));

        // Each interface can be reached in twice as many ways as the one below it.
        World ladder = new World().type(INTERFACE, "L0", OBJECT).type(INTERFACE, "R0", OBJECT);
        for (int rung = 1; rung <= 12; rung++) {
            String[] above = {"L" + (rung - 1), "R" + (rung - 1)};
            ladder.type(INTERFACE, "L" + rung, OBJECT, above).type(INTERFACE, "R" + rung, OBJECT, above);
        }
        ladder.type("A", "L12", "R12").run("diamonds", create("A").andThen(get("A")));
    }
}
