// needs: compiler
// classpath: /usr/share/java/asm.jar
// vm: -XX:ReservedCodeCacheSize=4m -Xmn256m
// mode: -XX:TieredStopAtLevel=1
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.objectweb.asm.*;

/** Scripts of growing length have several times as much code as the cache holds, while the heap needs no collection. */
public class CodeTurnover implements Opcodes {
    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    @SuppressWarnings("unchecked")
    static Consumer<int[]> script(int statements) throws Exception {
        ClassWriter type = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.visit(V11, ACC_PUBLIC, "Script", null, "java/lang/Object", new String[] {"java/util/function/Consumer"});
        MethodVisitor code = type.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = type.visitMethod(ACC_PUBLIC, "accept", "(Ljava/lang/Object;)V", null, null);
        code.visitVarInsn(ALOAD, 1);
        code.visitTypeInsn(CHECKCAST, "[I");
        for (int statement = 0; statement < statements; statement++) {
            for (int opcode : new int[] {DUP, ICONST_0, DUP2, IALOAD, ICONST_1, IADD, IASTORE}) {
                code.visitInsn(opcode);
            }
        }
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        return (Consumer<int[]>) new Loader().define(type.toByteArray()).getConstructor().newInstance();
    }

    static long codeBytes() {
        var pools = ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().startsWith("Code"));
        return pools.mapToLong(pool -> pool.getUsage().getUsed()).sum();
    }

    static void warm(Consumer<int[]> script, int[] count, int calls) {
        for (int call = 0; call < calls; call++) {
            script.accept(count);
        }
    }

    public static void main(String[] args) throws Exception {
        // HotSpot has its own ways of making room, so only the results are compared with it.
        boolean isChecked = System.getProperty("java.vm.name").toLowerCase().contains("rjava");
        int[] count = {0};
        List<WeakReference<Class<?>>> types = new ArrayList<>();
        for (int statements = 200; statements < 400; statements += 2) {
            Consumer<int[]> script = script(statements);
            types.add(new WeakReference<>(script.getClass()));
            warm(script, count, 100);
        }
        // No single class has to go: an optimized frame keeps those that its code mentions.
        boolean mostAreGone = types.stream().filter(type -> type.get() == null).count() > types.size() / 2;
        System.out.println("dead code is freed early: " + (!isChecked || mostAreGone && codeBytes() < 3 << 20));

        List<Consumer<int[]>> kept = new ArrayList<>();
        boolean wasCrowded = false;
        while (kept.size() < 300) {
            kept.add(script(400));
            warm(kept.get(kept.size() - 1), count, 100);
            wasCrowded |= codeBytes() > 3 << 20;
        }
        System.out.println("live code crowds the cache: " + (!isChecked || wasCrowded));
        kept.clear();
        while (isChecked && codeBytes() > 3 << 20) {
            warm(script(1), new int[1], 100);
        }
        long before = codeBytes();
        Consumer<int[]> last = script(2000);
        warm(last, count, 300);
        System.out.println("compiling resumes: " + (!isChecked || codeBytes() > before + 50_000));
        System.out.println(count[0]);
    }
}
