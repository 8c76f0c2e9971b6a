import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

/** Reads all questions, then writes the answers. Each of either is a length and so many bytes. */
public class Oracle {
    static final DataOutputStream OUT = new DataOutputStream(new BufferedOutputStream(System.out, 1 << 16));

    public static void main(String[] args) throws Exception {
        for (ByteBuffer in = ByteBuffer.wrap(System.in.readAllBytes()); in.hasRemaining(); ) {
            byte[] question = new byte[in.getInt()];
            in.get(question);
            switch (args[0]) {
                case "classes" -> classes(new String(question, StandardCharsets.UTF_8));
                case "link" -> answer(link(question).getBytes(StandardCharsets.UTF_8));
                default -> answer(run(question).getBytes(StandardCharsets.UTF_8));
            }
        }
        OUT.flush();
    }

    static void answer(byte[] bytes) throws IOException {
        OUT.writeInt(bytes.length);
        OUT.write(bytes);
    }

    static void classes(String source) throws IOException {
        Path root = source.endsWith(".jar")
            ? FileSystems.newFileSystem(Path.of(source)).getPath("/")
            : Path.of(URI.create("jrt:/" + source));
        for (Path file : Files.walk(root).toList()) {
            if (file.toString().endsWith(".class") && !file.endsWith("module-info.class")) {
                answer(Files.readAllBytes(file));
            }
        }
    }

    static String link(byte[] bytes) throws Exception {
        try {
            // Looking for a method links the class, and does not initialise it.
            Class<?> type = define(bytes);
            MethodHandles.privateLookupIn(type, MethodHandles.lookup())
                .findStatic(type, "absent method", MethodType.methodType(void.class));
            throw new AssertionError("found the absent method");
        } catch (NoSuchMethodException linked) {
            return "ok";
        } catch (IllegalAccessException wrapper) {
            return show(wrapper.getCause());
        } catch (LinkageError | SecurityException refusal) {
            return show(refusal);
        }
    }

    static String run(byte[] bytes) throws Exception {
        Class<?> type = define(bytes);
        Method f = Arrays.stream(type.getDeclaredMethods()).filter(m -> m.getName().equals("f")).findAny().get();
        Object[] zeros = Arrays.stream(f.getParameterTypes()).map(t -> Array.get(Array.newInstance(t, 1), 0)).toArray();
        try {
            Object receiver = Modifier.isStatic(f.getModifiers()) ? null : type.getConstructor().newInstance();
            return String.valueOf(f.invoke(receiver, zeros));
        } catch (InvocationTargetException wrapper) {
            return show(wrapper.getCause());
        }
    }

    static Class<?> define(byte[] bytes) {
        return new ClassLoader(null) {
            final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
        }.defined;
    }

    static String show(Throwable thrown) {
        return thrown.getClass().getSimpleName() + ": " + String.valueOf(thrown.getMessage()).split("\n", -1)[0];
    }
}
