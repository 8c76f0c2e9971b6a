// Methods with thousands of locals, frames and handlers link, run, and keep their references across a collection.
// mode: -XX:BaselineThreshold=0 -XX:+VerifyHeap
// mode: -Xbatch -XX:BaselineThreshold=1 -XX:OptimizeThreshold=3 -XX:CompileOnly=Large.*
// classpath: /usr/share/java/asm.jar
import java.util.function.Consumer;
import org.objectweb.asm.*;

public class LargeMethods extends ClassLoader implements Opcodes {
    public static Object fresh() { return new int[] {7}; }

    static void run(String what, Consumer<MethodVisitor> body) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V11, ACC_PUBLIC, "Large", null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(J)Ljava/lang/Object;", null, null);
        body.accept(code);
        code.visitInsn(ARETURN);
        code.visitMaxs(0, 0);
        byte[] bytes = writer.toByteArray();
        var method = new LargeMethods().defineClass(null, bytes, 0, bytes.length).getMethod("run", long.class);
        int sum = 0;
        for (long i = 0; i < 6; i++) sum += ((int[]) method.invoke(null, i))[0];
        System.out.println(what + ": " + sum);
    }

    static void keepAcrossCollection(MethodVisitor code, int slot) {
        code.visitMethodInsn(INVOKESTATIC, "LargeMethods", "fresh", "()Ljava/lang/Object;", false);
        code.visitVarInsn(ASTORE, slot);
        code.visitMethodInsn(INVOKESTATIC, "java/lang/System", "gc", "()V", false);
        code.visitVarInsn(ALOAD, slot);
    }

    static void storeLong(MethodVisitor code, int number) {
        code.visitVarInsn(LLOAD, 0);
        code.visitVarInsn(LSTORE, 2 * number);
    }

    public static void main(String[] args) throws Exception {
        run("temporaries", code -> {
            for (int i = 1; i <= 9000; i++) storeLong(code, i);
            keepAcrossCollection(code, 18002);
        });
        run("a frame for each local", code -> {
            for (int i = 1; i <= 2000; i++) {
                storeLong(code, i);
                Label next = new Label();
                code.visitJumpInsn(GOTO, next);
                code.visitLabel(next);
                code.visitFrame(F_APPEND, 1, new Object[] {LONG}, 0, null);
            }
            keepAcrossCollection(code, 4002);
        });
        run("handlers", code -> {
            Label start = new Label(), end = new Label(), handler = new Label();
            for (int i = 0; i < 200; i++) code.visitTryCatchBlock(start, end, handler, "java/lang/Error");
            code.visitLabel(start);
            for (int i = 1; i <= 1000; i++) storeLong(code, i);
            keepAcrossCollection(code, 2002);
            code.visitLabel(end);
            code.visitInsn(ARETURN);
            code.visitLabel(handler);
            code.visitFrame(F_SAME1, 0, null, 1, new Object[] {"java/lang/Error"});
        });
    }
}
