// agent: java
// jdk: 8
// classpath: /usr/share/java/asm.jar
// mode: -Xbatch -XX:+VerifyIR -Dfinalizes=true
// mode: -XX:TieredStopAtLevel=1
import static org.objectweb.asm.Opcodes.*;

import java.io.InputStream;
import java.lang.annotation.*;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.function.*;
import org.objectweb.asm.*;

/** All that is derived from a class follows its new definition, while running frames finish in the old one. */
public class Redefined {
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new ClassFileTransformer() {
            public byte[] transform(ClassLoader loader, String name, Class<?> type, ProtectionDomain domain, byte[] file) {
                return "Fixed".equals(name) ? asVersion8(file.clone()) : null;
            }
        });
    }

    static byte[] asVersion8(byte[] file) {
        file[7] = V1_8;
        return file;
    }

    static byte[] fileOf(Class<?> type) throws Exception {
        try (InputStream in = ClassLoader.getSystemResourceAsStream(type.getName().replace('.', '/') + ".class")) {
            java.io.ByteArrayOutputStream out = new java.io.ByteArrayOutputStream();
            for (int next; (next = in.read()) >= 0; ) out.write(next);
            return out.toByteArray();
        }
    }

    /** `Before` and `Afterr` have names of one length, so one's class file is easily made the other's. */
    static void become(Class<?> model) {
        try {
            String text = new String(fileOf(model), "ISO-8859-1").replace("Afterr", "Before");
            if (model == Afterr.class) text = text.replace("Redefined.java", "Elsewhere.java");
            instrumentation.redefineClasses(new ClassDefinition(Before.class, text.getBytes("ISO-8859-1")));
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    static long sum(Before subject) {
        long sum = 0;
        for (int i = 0; i < 100; i++) {
            Before.nothing();
            sum += subject.getter() + Before.constant() + subject.applyAsInt(i & 1);
        }
        return sum;
    }

    static void hotCalls() {
        Before subject = new Heir();
        for (Class<?> model : new Class<?>[] {Afterr.class, Before.class, Afterr.class, Before.class}) {
            long last = 0;
            for (int i = 0; i < 3000; i++) last = sum(subject);
            Before.effects = 0;
            become(model);
            System.out.println("sum " + last + " becomes " + sum(subject) + " with " + Before.effects + " effects");
            System.gc();
        }
    }

    static final MethodHandle CONSTANT;

    static {
        try {
            CONSTANT = MethodHandles.lookup().findStatic(Before.class, "constant", MethodType.methodType(int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void indirectCalls() throws Throwable {
        Method reflected = Before.class.getDeclaredMethod("constant");
        IntSupplier reference = Before::constant;
        Supplier<String> lambda = Before.lambda("old");
        for (int i = 0; i < 30_000; i++) Before.effects += (int) CONSTANT.invokeExact() + (int) reflected.invoke(null);
        become(Afterr.class);
        System.gc();
        System.out.println((int) CONSTANT.invokeExact() + " " + reflected.invoke(null) + " " + reference.getAsInt());
        System.out.println(lambda.get() + " " + Before.lambda("new").get());
        become(Before.class);
    }

    static String describe(Method method, Field field) {
        Tag[] tags = {
            method.getAnnotation(Tag.class), (Tag) method.getParameterAnnotations()[0][0], field.getAnnotation(Tag.class),
            method.getAnnotatedReturnType().getAnnotation(Tag.class),
        };
        StringBuilder text = new StringBuilder(method.toGenericString());
        for (Tag tag : tags) text.append(" ").append(tag.value()).append(tag.number());
        return text.toString();
    }

    static void reflection() throws Exception {
        for (Class<?> model : new Class<?>[] {Afterr.class, Before.class}) {
            Method stale = Heir.class.getMethod("described", List.class);
            System.out.println("inherited " + Heir.class.getAnnotation(Tag.class).value());
            become(model);
            System.gc();
            System.out.println("a Method from before: " + stale.getAnnotation(Tag.class).value());
            System.out.println(describe(Heir.class.getMethod("described", List.class), Before.class.getField("list")));
            System.out.println("inherited " + Heir.class.getAnnotation(Tag.class).value());
        }
    }

    static void runningFrames() {
        for (Class<?> model : new Class<?>[] {Afterr.class, Before.class}) {
            System.out.println(Before.around(() -> {
                become(model);
                System.gc();
                System.out.println("called from " + Before.around(() -> {}));
            }));
        }
        StackTraceElement[][] trace = new StackTraceElement[1][];
        become(Afterr.class);
        Before.around(() -> trace[0] = new Throwable().getStackTrace());
        Arrays.stream(trace[0]).filter(frame -> frame.getMethodName().equals("around")).forEach(System.out::println);
        become(Before.class);
    }

    /** Puts code at the start of the methods of that name. */
    static void prepend(Class<?> type, String method, Consumer<MethodVisitor> prologue) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        byte[] file = fileOf(type);
        // This ASM refuses the newest versions, which differ in nothing that matters here.
        byte version = file[7];
        file[7] = (byte) Math.min(version, V17);
        new ClassReader(file).accept(new ClassVisitor(ASM9, writer) {
            public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
                MethodVisitor code = super.visitMethod(access, name, descriptor, signature, thrown);
                return !name.equals(method) ? code : new MethodVisitor(ASM9, code) {
                    public void visitCode() {
                        prologue.accept(code);
                    }
                };
            }
        }, 0);
        file = writer.toByteArray();
        file[7] = version;
        instrumentation.redefineClasses(new ClassDefinition(type, file));
    }

    static int bits() {
        int sum = 0;
        for (int round = 0; round < 2000; round++) {
            for (int i = 0; i < 100; i++) sum += Integer.numberOfTrailingZeros(i | 256);
        }
        return sum;
    }

    static int traced() {
        int count = 0;
        for (int i = 0; i < 200_000; i++) count += new Rare().marks;
        return count;
    }

    static void library() throws Exception {
        System.out.println("bits " + bits());
        prepend(Integer.class, "numberOfTrailingZeros", code -> {
            // No other caller passes such a number.
            Label usual = new Label();
            code.visitVarInsn(ILOAD, 0);
            code.visitLdcInsn(256 + 99);
            code.visitJumpInsn(IF_ICMPNE, usual);
            code.visitLdcInsn(1000);
            code.visitInsn(IRETURN);
            code.visitLabel(usual);
            code.visitFrame(F_SAME, 0, null, 0, null);
        });
        System.out.println("bits " + bits());
        instrumentation.redefineClasses(new ClassDefinition(Integer.class, fileOf(Integer.class)));
        System.out.println("bits " + bits());

        System.out.println("marks " + traced());
        prepend(Object.class, "<init>", code -> {
            Label usual = new Label();
            code.visitVarInsn(ALOAD, 0);
            code.visitTypeInsn(INSTANCEOF, "java/util/Observer");
            code.visitJumpInsn(IFEQ, usual);
            code.visitVarInsn(ALOAD, 0);
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Object", "hashCode", "()I", false);
            code.visitInsn(POP);
            code.visitLabel(usual);
            code.visitFrame(F_SAME, 0, null, 0, null);
        });
        System.out.println("marks " + traced());
        instrumentation.redefineClasses(new ClassDefinition(Object.class, fileOf(Object.class)));
        System.out.println("marks " + traced());
    }

    static int readFinal() {
        int last = 0;
        for (int i = 0; i < 200_000; i++) last = Fixed.read();
        return last;
    }

    /** Old class files may assign a final field anywhere. */
    static void finals() throws Exception {
        System.out.println("final " + readFinal());
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(asVersion8(fileOf(Fixed.class))).accept(new ClassVisitor(ASM9, writer) {
            public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
                MethodVisitor code = super.visitMethod(access, name, descriptor, signature, thrown);
                if (name.equals("write")) {
                    code.visitVarInsn(ILOAD, 0);
                    code.visitFieldInsn(PUTSTATIC, "Fixed", "VALUE", "I");
                }
                return code;
            }
        }, 0);
        instrumentation.redefineClasses(new ClassDefinition(Fixed.class, writer.toByteArray()));
        for (int value = 2; value < 4; value++) {
            Fixed.write(value);
            System.out.println("final " + readFinal());
        }
    }

    static void lambdaFactory() throws Exception {
        prepend(Class.forName("java.lang.invoke.InnerClassLambdaMetafactory"), "buildCallSite", code -> {
            code.visitLdcInsn("linked");
            code.visitLdcInsn("by the changed factory");
            String descriptor = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;";
            code.visitMethodInsn(INVOKESTATIC, "java/lang/System", "setProperty", descriptor, false);
            code.visitInsn(POP);
        });
        Supplier<String> lambda = () -> System.getProperty("linked");
        System.out.println("linked " + lambda.get());
    }

    /** HotSpot never calls a `finalize` that was empty at first. Ends only if it is called. */
    static void finalization() throws Exception {
        for (int i = 0; i < 200_000; i++) new Mortal.Child();
        prepend(Mortal.class, "finalize", code -> {
            code.visitInsn(ICONST_1);
            code.visitFieldInsn(PUTSTATIC, "Mortal", "hasDied", "Z");
        });
        new Mortal.Child();
        while (!Mortal.hasDied) System.gc();
    }

    public static void main(String[] arguments) throws Throwable {
        // Loaded now, since `Object`'s constructor is going to name it.
        Class.forName("java.util.Observer");
        hotCalls();
        indirectCalls();
        reflection();
        runningFrames();
        library();
        finals();
        lambdaFactory();
        if (Boolean.getBoolean("finalizes")) finalization();
    }
}

@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD, ElementType.FIELD, ElementType.PARAMETER, ElementType.TYPE_USE})
@interface Tag {
    String value();
    long number() default 0;
}

@Tag("first")
class Before implements IntUnaryOperator {
    static int effects;
    @Tag(value = "field", number = 1) public List<String> list;
    int one = 1, two = 2;

    int getter() { return one; }
    static void nothing() {}
    static int constant() { return 10; }
    public int applyAsInt(int value) { return value; }
    static Supplier<String> lambda(String text) { return () -> "before " + text; }
    @Tag("method") public Object described(@Tag("parameter") List<String> list) { return null; }

    static String around(Runnable action) {
        action.run();
        return "before " + constant();
    }
}

@Tag("second")
class Afterr implements IntUnaryOperator {
    static int effects;
    @Tag(value = "another field", number = 1L << 40) public List<String> list;
    int one = 1, two = 2;

    static String around(Runnable action) {
        action.run();
        return "after " + constant();
    }

    @Tag(value = "another method", number = 5)
    public Object described(@Tag("another parameter") List<Double> list) throws InterruptedException { return null; }
    public int applyAsInt(int value) { return -value; }
    static int constant() { return 20; }
    static void nothing() { effects++; }
    int getter() { return two; }
    static Supplier<String> lambda(String text) { return () -> "after " + text; }
}

class Heir extends Before {}

@SuppressWarnings("deprecation")
class Rare implements Observer {
    int marks;

    public void update(Observable observable, Object argument) {}

    public int hashCode() {
        return ++marks;
    }
}

class Mortal {
    static volatile boolean hasDied;

    static class Child extends Mortal {}

    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {}
}

class Fixed {
    static final int VALUE = Integer.parseInt("1");

    static int read() { return VALUE; }
    static void write(int value) {}
}
