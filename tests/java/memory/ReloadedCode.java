// vm: -XX:TieredStopAtLevel=1
// mode: -XX:TieredStopAtLevel=4 -Xbatch
// needs: compiler
// classpath: /usr/share/java/asm.jar

import static org.objectweb.asm.Opcodes.*;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Type;

/** Compiled code that refers to the library's constants leaves no metadata behind when its class is unloaded. */
public class ReloadedCode extends ClassLoader {
    public static void main(String[] args) throws Exception {
        Field[] constants = Character.UnicodeBlock.class.getFields();
        byte[] plugin = storing(constants);
        metadataAfter(20, plugin, constants.length);
        long before = metadataAfter(20, plugin, constants.length);
        long growth = metadataAfter(200, plugin, constants.length) - before;
        System.out.println(growth < 160_000 ? "level" : "grew by " + growth);
    }

    @SuppressWarnings("unchecked")
    static long metadataAfter(int loaders, byte[] plugin, int constants) throws Exception {
        Object[] array = new Object[constants];
        for (int loader = 1; loader <= loaders; loader++) {
            Class<?> loaded = new ReloadedCode().defineClass(null, plugin, 0, plugin.length);
            Consumer<Object> code = (Consumer<Object>) loaded.getConstructor().newInstance();
            for (int call = 0; call < 6000; call++) {
                code.accept(array);
            }
            if (loader % 10 == 0) {
                System.gc();
            }
        }
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getName().equals("Metaspace"))
                .findAny().orElseThrow().getUsage().getUsed();
    }

    /** A consumer that fills an array with the constants. */
    static byte[] storing(Field[] constants) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_8, ACC_PUBLIC, "Plugin", null, "java/lang/Object", new String[] {"java/util/function/Consumer"});
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = writer.visitMethod(ACC_PUBLIC, "accept", "(Ljava/lang/Object;)V", null, null);
        code.visitVarInsn(ALOAD, 1);
        code.visitTypeInsn(CHECKCAST, "[Ljava/lang/Object;");
        for (int index = 0; index < constants.length; index++) {
            Class<?> type = constants[index].getType();
            code.visitInsn(DUP);
            code.visitIntInsn(SIPUSH, index);
            code.visitFieldInsn(GETSTATIC, Type.getInternalName(type), constants[index].getName(), Type.getDescriptor(type));
            code.visitInsn(AASTORE);
        }
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        return writer.toByteArray();
    }
}
