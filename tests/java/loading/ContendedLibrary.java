// Unless a flag says otherwise, only the library's @Contended counts.
// vm: --add-exports java.base/jdk.internal.misc=ALL-UNNAMED
// javac: --add-exports java.base/jdk.internal.misc=ALL-UNNAMED --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.Contended;

public class ContendedLibrary {
    @Contended static class Cell { long value; }

    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"ContendedLibrary$Cell", "java.util.concurrent.atomic.Striped64$Cell"}) {
            System.out.println(name + " is padded: " + (Unsafe.getUnsafe().objectFieldOffset(Class.forName(name), "value") >= 128));
        }
    }
}
