// Random damage to bytecode gets HotSpot's verdict, and what is accepted computes the same in every tier.
// vm: -Xmx32m
// mode: -XX:BaselineThreshold=0 -XX:TieredStopAtLevel=1
// mode: -Xbatch -XX:BaselineThreshold=1 -XX:OptimizeThreshold=3 -XX:CompileOnly=DamagedCode$Victim* -XX:+VerifyIR
// classpath: /usr/share/java/asm.jar
import java.io.InputStream;
import java.lang.reflect.*;
import java.util.*;
import org.objectweb.asm.*;

public class DamagedCode {
    public static class Victim {
        long field;
        static Object shared;

        public static long run(int a, long b, String text) {
            int[] numbers = {a, a >> 3, 7};
            Victim victim = new Victim();
            victim.field = b * a - (b >>> a);
            double real = (a & 1) == 0 ? b / 3.0 : (float) a * 2;
            try {
                numbers[a & 3] += text.length() % a;
            } catch (RuntimeException e) {
                shared = numbers;
            } finally {
                victim.field ^= (byte) numbers[1] + (char) a;
            }
            switch (a) {
                case 0: real = -real;
                case 1: shared = text; break;
                case 2: return shared instanceof int[] other ? other.length : -1;
            }
            return victim.field + (long) real + numbers[0] + (real < b ? 1 : 2);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] original;
        try (InputStream file = DamagedCode.class.getResourceAsStream("DamagedCode$Victim.class")) {
            original = file.readAllBytes();
        }
        // The method starts with `iconst_3 newarray int`, after its length.
        int start = new String(original, "ISO-8859-1").indexOf("\u0006\u00bc\n");
        int length = (original[start - 2] & 0xff) << 8 | original[start - 1] & 0xff;
        Random random = new Random(Long.parseLong(System.getenv().getOrDefault("PROPTEST_RNG_SEED", "1")));
        for (int mutant = 0; mutant < 3000; mutant++) {
            byte[] bytes = original.clone();
            for (int edits = 1 + random.nextInt(2); edits > 0; edits--) {
                int at = start + random.nextInt(length);
                bytes[at] = (byte) (random.nextBoolean() ? random.nextInt(200) : bytes[at] + random.nextInt(9) - 4);
            }
            Method method = linked(bytes);
            if (method != null) System.out.println(mutant + ": " + (loops(bytes) ? "loops" : results(method)));
        }
    }

    static Method linked(byte[] bytes) throws Exception {
        try {
            return new ClassLoader(null) {
                final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            }.defined.getMethod("run", int.class, long.class, String.class);
        } catch (VerifyError | ClassFormatError refused) {
            return null;
        }
    }

    static boolean loops(byte[] bytes) {
        var scan = new MethodVisitor(Opcodes.ASM9) {
            final Set<Label> passed = new HashSet<>();
            boolean loops;

            public void visitLabel(Label label) { passed.add(label); }
            public void visitJumpInsn(int opcode, Label target) { loops |= passed.contains(target); }

            public void visitTableSwitchInsn(int low, int high, Label otherwise, Label... targets) {
                loops |= passed.contains(otherwise) || Arrays.stream(targets).anyMatch(passed::contains);
            }
        };
        new ClassReader(bytes).accept(new ClassVisitor(Opcodes.ASM9) {
            public MethodVisitor visitMethod(int access, String name, String type, String signature, String[] thrown) {
                return scan;
            }
        }, 0);
        return scan.loops;
    }

    static List<Object> results(Method method) throws Exception {
        List<Object> results = new ArrayList<>();
        for (int round = 0; round < 12; round++) {
            try {
                results.add(method.invoke(null, round % 6 - 1, 1000L << round, round == 9 ? null : "text"));
            } catch (InvocationTargetException e) {
                results.add(e.getCause().getClass().getSimpleName());
            }
        }
        return results;
    }
}
