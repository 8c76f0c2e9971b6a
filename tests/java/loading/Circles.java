// A class that is its own supertype is refused without its loader being asked for it again.
// classpath: /usr/share/java/asm.jar
import java.util.*;
import org.objectweb.asm.*;

public class Circles implements Opcodes {
    static final List<String> asked = new ArrayList<>();

    /** C0 extends C1, and so on, and the last extends C0. With a partner, that defines every other one. */
    static class Loader extends ClassLoader {
        final int length;
        final boolean interfaces;
        Loader partner;
        int parity;

        Loader(int length, boolean interfaces) {
            this.length = length;
            this.interfaces = interfaces;
        }

        Class<?> define(int number) {
            String name = "C" + number, next = "C" + (number + 1) % length;
            ClassWriter writer = new ClassWriter(0);
            if (interfaces) writer.visit(V1_8, ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT, name, null, "java/lang/Object", new String[] {next});
            else writer.visit(V1_8, ACC_PUBLIC, name, null, next, null);
            byte[] bytes = writer.toByteArray();
            return defineClass(name, bytes, 0, bytes.length);
        }

        @Override protected Class<?> findClass(String name) {
            asked.add(name);
            int number = Integer.parseInt(name.substring(1));
            return (partner == null || number % 2 == parity ? this : partner).define(number);
        }
    }

    static void tryToDefine(Loader loader) {
        asked.clear();
        try {
            System.out.println(loader.define(0));
        } catch (LinkageError e) {
            System.out.println(e + " after " + asked);
        }
    }

    public static void main(String[] args) {
        for (boolean interfaces : new boolean[] {false, true}) {
            for (int length = 1; length <= 3; length++) tryToDefine(new Loader(length, interfaces));
            Loader even = new Loader(4, interfaces), odd = new Loader(4, interfaces);
            even.partner = odd;
            odd.partner = even;
            odd.parity = 1;
            tryToDefine(even);
        }
    }
}
