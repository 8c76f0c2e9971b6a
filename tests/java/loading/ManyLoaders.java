// A long chain of loaders stays loaded through instances, mirrors and loaders, and goes when its head does. And a class
// may have many superclasses that are each loaded inside the last.
// mode: -XX:+VerifyHeap
// classpath: /usr/share/java/asm.jar
import java.lang.ref.WeakReference;
import org.objectweb.asm.*;

public class ManyLoaders extends ClassLoader implements Opcodes {
    public static class Link { public static Object next; }

    static WeakReference<Class<?>> tail;

    @Override protected Class<?> findClass(String name) {
        int level = Integer.parseInt(name.substring(1));
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V11, ACC_PUBLIC, name, null, level == 0 ? "java/lang/Object" : "L" + (level - 1), null);
        byte[] bytes = writer.toByteArray();
        return defineClass(name, bytes, 0, bytes.length);
    }

    static Object chain(int length) throws Exception {
        byte[] bytes = ManyLoaders.class.getResourceAsStream("ManyLoaders$Link.class").readAllBytes();
        Object head = null;
        for (int i = 0; i < length; i++) {
            Class<?> link = new ManyLoaders().defineClass(null, bytes, 0, bytes.length);
            if (i == 0) tail = new WeakReference<>(link);
            link.getField("next").set(null, head);
            head = switch (i % 4) {
                case 0 -> link;
                case 1 -> link.getClassLoader();
                case 2 -> link.getConstructor().newInstance();
                default -> java.lang.reflect.Array.newInstance(link, 0);
            };
        }
        return head;
    }

    static Object head;

    public static void main(String[] args) throws Exception {
        head = chain(2000);
        System.gc();
        System.out.println("kept: " + (tail.get() != null));
        head = null;
        System.gc();
        System.out.println("kept: " + (tail.get() != null));
        System.out.println(new ManyLoaders().loadClass("L140").getSuperclass());
    }
}
