// agent: native
// jdk: 8
// classpath: /usr/share/java/asm.jar
import static org.objectweb.asm.Opcodes.*;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.*;
import java.util.function.Consumer;
import org.objectweb.asm.*;

/** What RedefineClasses accepts and refuses, and what becomes of a method's ID. */
public class RedefinitionRules {
    static native int redefine(Class<?>[] classes, byte[][] files);
    static native void passBadArguments(Class<?> array);
    static native boolean isModifiable(Class<?> type);
    static native void showFrame(Class<?> type);
    static native void bind(Class<?> type);

    static final int RELEASE = Integer.parseInt(System.getProperty("java.specification.version").replace("1.", ""));

    /** The description of a class file. */
    static class Shape {
        String name = "Subject", parent = "java/lang/Object", secondField = "J";
        String[] interfaces = {"java/io/Serializable", "java/lang/Cloneable"};
        int version = 44 + RELEASE, access = ACC_PUBLIC | ACC_SUPER, fieldAccess = ACC_PUBLIC, line = 10, value = 1;
        int valueAccess = ACC_PUBLIC | ACC_STATIC, extraAccess;
        boolean hasValue = true, isReordered, isUnverifiable, failsToInitialize, isWrapper, runsExtra;
        Consumer<ClassWriter> more = writer -> {};

        byte[] write() {
            ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
            if (isReordered) writer.newConst("a constant that moves the others");
            writer.visit(version, access, name, null, parent, interfaces);
            more.accept(writer);
            writer.visitField(fieldAccess, "first", "I", null, null);
            writer.visitField(ACC_PUBLIC, "second", secondField, null, null);
            List<Runnable> methods = new ArrayList<>();
            if (hasValue) methods.add(() -> constant(writer, valueAccess, "value", value));
            if (extraAccess != 0) methods.add(() -> constant(writer, extraAccess, "extra", value * 100));
            if (isWrapper) methods.add(() -> constant(writer, ACC_PUBLIC | ACC_STATIC, "bound", 8));
            else methods.add(() -> writer.visitMethod(ACC_PUBLIC | ACC_STATIC | ACC_NATIVE, "bound", "()I", null, null));
            methods.add(() -> run(writer));
            methods.add(() -> initializer(writer));
            if (isReordered) Collections.reverse(methods);
            methods.forEach(Runnable::run);
            return writer.toByteArray();
        }

        void constant(ClassWriter writer, int access, String name, int result) {
            MethodVisitor code = writer.visitMethod(access, name, "()I", null, null);
            code.visitLdcInsn(isUnverifiable ? (Object) "no int" : result);
            code.visitInsn(IRETURN);
            code.visitMaxs(0, 0);
        }

        void run(ClassWriter writer) {
            MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(Ljava/lang/Runnable;)I", null, null);
            Label start = new Label();
            code.visitLabel(start);
            code.visitLineNumber(line, start);
            code.visitVarInsn(ALOAD, 0);
            code.visitMethodInsn(INVOKEINTERFACE, "java/lang/Runnable", "run", "()V", true);
            if (runsExtra) code.visitMethodInsn(INVOKESTATIC, name, "extra", "()I", false);
            else code.visitLdcInsn(value);
            code.visitInsn(IRETURN);
            code.visitMaxs(0, 0);
        }

        void initializer(ClassWriter writer) {
            MethodVisitor code = writer.visitMethod(ACC_STATIC, "<clinit>", "()V", null, null);
            if (failsToInitialize) code.visitInsn(ACONST_NULL);
            code.visitInsn(failsToInitialize ? ATHROW : RETURN);
            code.visitMaxs(0, 0);
        }
    }

    static byte[] file(Consumer<Shape> change) {
        Shape shape = new Shape();
        change.accept(shape);
        return shape.write();
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] file) {
            return defineClass(null, file, 0, file.length);
        }
    }

    static Class<?> define(Consumer<Shape> change) {
        return new Loader().define(file(change));
    }

    static int redefine(Class<?> type, byte[] file) {
        return redefine(new Class<?>[] {type}, new byte[][] {file});
    }

    static Object call(Class<?> type, String name, Runnable... argument) {
        try {
            Method method = argument.length == 0 ? type.getDeclaredMethod(name) : type.getMethod(name, Runnable.class);
            method.setAccessible(true);
            return method.invoke(null, (Object[]) argument);
        } catch (InvocationTargetException e) {
            return e.getCause().getClass().getName();
        } catch (ReflectiveOperationException | LinkageError e) {
            return e.getClass().getName();
        }
    }

    static void attempt(String what, Consumer<Shape> before, Consumer<Shape> after) {
        Class<?> type = define(before);
        int code = redefine(type, file(after.andThen(shape -> shape.value = 2)));
        System.out.println(what + ": " + code + ", value " + call(type, "value"));
    }

    static void attempt(String what, Consumer<Shape> change) {
        attempt(what, shape -> {}, change);
    }

    static Consumer<Shape> with(Consumer<ClassWriter> attributes) {
        return shape -> shape.more = attributes;
    }

    static Consumer<Shape> nest(String... members) {
        return with(writer -> Arrays.stream(members).forEach(writer::visitNestMember));
    }

    static Consumer<Shape> permits(String... subclasses) {
        return with(writer -> Arrays.stream(subclasses).forEach(writer::visitPermittedSubclass));
    }

    static Consumer<Shape> record(String component, String signature) {
        return with(writer -> writer.visitRecordComponent(component, "I", signature)).andThen(shape -> {
            shape.parent = "java/lang/Record";
            shape.access |= ACC_FINAL;
        });
    }

    static void refusals() {
        attempt("a new body", shape -> {});
        attempt("another order", shape -> shape.isReordered = true);
        attempt("an older version", shape -> shape.version = V1_5);
        attempt("a future version", shape -> shape.version = 200);
        attempt("another name", shape -> shape.name = "Other");
        attempt("another superclass", shape -> shape.parent = "java/lang/Thread");
        attempt("a missing superclass", shape -> shape.parent = "Missing");
        attempt("fewer interfaces", shape -> shape.interfaces = new String[] {"java/io/Serializable"});
        attempt("interfaces in another order", shape -> Collections.reverse(Arrays.asList(shape.interfaces)));
        attempt("class modifiers", shape -> shape.access |= ACC_FINAL);
        attempt("a field's type", shape -> shape.secondField = "D");
        attempt("a field's modifiers", shape -> shape.fieldAccess |= ACC_VOLATILE);
        attempt("one more field", with(writer -> writer.visitField(ACC_STATIC, "third", "I", null, null)));
        attempt("a method's modifiers", shape -> shape.valueAccess |= ACC_SYNCHRONIZED);
        attempt("a public method added", shape -> shape.extraAccess = ACC_PUBLIC | ACC_STATIC);
        attempt("a private method added", shape -> shape.extraAccess = ACC_PRIVATE);
        attempt("a private final method added", shape -> shape.extraAccess = ACC_PRIVATE | ACC_FINAL);
        attempt("a public method deleted", shape -> shape.hasValue = false);
        attempt("unverifiable", shape -> shape.isUnverifiable = true);
        attempt("of an unverifiable class", shape -> shape.isUnverifiable = true, shape -> {});
        if (RELEASE >= 11) {
            attempt("a nest host", with(writer -> writer.visitNestHost("Host")));
            attempt("another nest", nest("A", "B"), nest("A", "C"));
            attempt("a nest in another order", nest("A", "B"), nest("B", "A"));
        }
        if (RELEASE >= 17) {
            attempt("other subclasses", permits("A", "B"), permits("A"));
            attempt("subclasses in another order", permits("A", "B"), permits("B", "A"));
            attempt("the same record", record("first", null), record("first", null));
            attempt("another record", record("first", null), record("other", null));
            attempt("a component made generic", record("first", null), record("first", "TT;"));
        }
        Class<?> type = define(shape -> {});
        byte[] sound = file(shape -> shape.value = 2);
        System.out.println("truncated: " + redefine(type, Arrays.copyOf(sound, sound.length - 3)));
        Class<?> failed = define(shape -> shape.failsToInitialize = true);
        System.out.println(call(failed, "value") + ", then: " + redefine(failed, sound));
    }

    static void severalAtOnce() {
        Class<?> one = define(shape -> {}), other = define(shape -> {});
        byte[] two = file(shape -> shape.value = 2), three = file(shape -> shape.value = 3);
        int code = redefine(new Class<?>[] {one, other}, new byte[][] {two, file(shape -> shape.isUnverifiable = true)});
        System.out.println("one of two is bad: " + code + ", values " + call(one, "value") + call(other, "value"));
        code = redefine(new Class<?>[] {one, other}, new byte[][] {two, three});
        System.out.println("both are good: " + code + ", values " + call(one, "value") + call(other, "value"));
    }

    static void runningFrames() {
        Class<?> type = define(shape -> {});
        List<Consumer<Shape>> changes = Arrays.asList(
                shape -> { shape.isReordered = true; shape.line = 20; },
                shape -> { shape.value = 2; shape.line = 30; },
                shape -> { shape.value = 3; shape.line = 40; });
        for (Consumer<Shape> change : changes) {
            System.out.println("the frame returns " + call(type, "run", new Runnable() {
                public void run() {
                    showFrame(type);
                    redefine(type, file(change));
                    showFrame(type);
                }
            }));
        }
    }

    static void natives() {
        Class<?> type = define(shape -> {});
        bind(type);
        System.out.println("stays bound: " + redefine(type, file(shape -> shape.value = 2)) + " " + call(type, "bound"));
        System.out.println("gets a body: " + redefine(type, file(shape -> shape.isWrapper = true)) + " " + call(type, "bound"));
        System.out.println("native again: " + redefine(type, file(shape -> {})));
        bind(type);
        System.out.println("bound again: " + redefine(type, file(shape -> shape.value = 3)) + " " + call(type, "bound"));
    }

    /** Releases before 13 allow it. */
    static void methodsComeAndGo() {
        Class<?> type = define(shape -> {});
        Consumer<Shape> extra = shape -> { shape.extraAccess = ACC_PRIVATE | ACC_STATIC; shape.runsExtra = true; };
        for (int value = 2; value <= 4; value++) {
            int given = value, code = redefine(type, file(extra.andThen(shape -> shape.value = given)));
            System.gc();
            System.out.println("added: " + code + " " + call(type, "run", () -> {}) + " " + call(type, "extra"));
            if (value == 3) {
                System.out.println("deleted under a frame: " + call(type, "run", () -> redefine(type, file(shape -> {}))));
                System.out.println("afterwards: " + call(type, "extra") + " of " + type.getDeclaredMethods().length);
            }
        }
    }

    public static void main(String[] arguments) {
        passBadArguments(int[].class);
        Runnable lambda = () -> {};
        for (Class<?> type : new Class<?>[] {int.class, String[].class, Object.class, Runnable.class}) {
            System.out.println(type + " is modifiable: " + isModifiable(type));
        }
        if (RELEASE >= 11) System.out.println("a lambda is modifiable: " + isModifiable(lambda.getClass()));
        refusals();
        severalAtOnce();
        runningFrames();
        natives();
        methodsComeAndGo();
    }
}
