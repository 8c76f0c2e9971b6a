// agent: java
// jdk: 8
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;

/** Which bytes a retransformation starts from, and retransformations that meet each other. */
public class Retransformed {
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Edits the text of `Marked`'s class file. */
    static class Editor implements ClassFileTransformer {
        final UnaryOperator<String> edit;

        Editor(boolean canRetransform, UnaryOperator<String> edit) {
            this.edit = edit;
            instrumentation.addTransformer(this, canRetransform);
        }

        public byte[] transform(ClassLoader loader, String name, Class<?> type, ProtectionDomain domain, byte[] file) {
            if (!"Marked".equals(name)) return null;
            return edit.apply(new String(file, StandardCharsets.ISO_8859_1)).getBytes(StandardCharsets.ISO_8859_1);
        }
    }

    /** Fills the first free place in the mark, so that a second application shows. */
    static String mark(String file, char letter) {
        char[] letters = file.toCharArray();
        letters[file.indexOf('_', file.indexOf("mark:"))] = letter;
        return new String(letters);
    }

    static void retransform(Class<?>... classes) {
        try {
            instrumentation.retransformClasses(classes);
        } catch (UnmodifiableClassException e) {
            throw new AssertionError(e);
        }
    }

    static void show(String when) {
        System.out.println(when + ": " + Marked.text());
    }

    static volatile char letter = 'a';
    static String original;

    static void startingPoints() throws Exception {
        Editor once = new Editor(false, file -> mark(original = file, 'N'));
        Editor again = new Editor(true, file -> mark(file, letter));
        show("loaded");
        for (letter = 'b'; letter < 'd'; letter++) {
            retransform(Marked.class);
            show("retransformed");
        }
        retransform(Marked.class, Marked.class);
        show("twice in one call");
        instrumentation.removeTransformer(again);
        retransform(Marked.class);
        show("without the second");
        instrumentation.removeTransformer(once);
        byte[] redefinition = mark(original, 'R').getBytes(StandardCharsets.ISO_8859_1);
        instrumentation.addTransformer(again, true);
        instrumentation.redefineClasses(new ClassDefinition(Marked.class, redefinition));
        show("redefined");
        instrumentation.removeTransformer(again);
    }

    static void refused() {
        Editor spoiler = new Editor(true, file -> mark(file, 'X').replace("text", "next"));
        try {
            retransform(Bystander.class, Marked.class);
        } catch (UnsupportedOperationException e) {
            show("refused");
        }
        instrumentation.removeTransformer(spoiler);
    }

    static void nested() {
        Editor nesting = new Editor(true, file -> {
            retransform(Bystander.class);
            return file;
        });
        retransform(Marked.class);
        instrumentation.removeTransformer(nesting);
        System.out.println("nested: " + Bystander.text());
    }

    /** The last transformation to be made is the last to be installed. */
    static void concurrent() throws Exception {
        AtomicInteger made = new AtomicInteger();
        new Editor(true, file -> file.replace("count:0000", "count:" + (1000 + made.incrementAndGet())));
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            threads.add(new Thread(() -> {
                for (int round = 0; round < 25; round++) retransform(Marked.class);
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println(Marked.count());
    }

    public static void main(String[] arguments) throws Exception {
        startingPoints();
        refused();
        nested();
        concurrent();
        System.out.println(Initializing.SEEN);
        long listed = Arrays.stream(instrumentation.getAllLoadedClasses()).filter(it -> it.getName().equals("Marked")).count();
        System.out.println("listed " + listed + " time");
    }
}

class Marked {
    static String text() { return "mark:______"; }
    static String count() { return "count:0000"; }
}

class Bystander {
    static String text() { return "unchanged"; }
}

class Initializing {
    static final String SEEN;

    static {
        Retransformed.retransform(Initializing.class);
        SEEN = "initialized once";
    }
}
