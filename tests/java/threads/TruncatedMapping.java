import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Touching the part of a mapping that its file has lost is an InternalError, which may come a little later. */
public class TruncatedMapping {
    static final int SIZE = 8 << 20;
    static long sum;

    public static void main(String[] args) throws Exception {
        try (FileChannel file = FileChannel.open(
                Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
            Runnable read = () -> sum += buffer.getLong(SIZE / 2);
            for (int i = 0; i < 50_000; i++) {
                read.run();
            }
            buffer.put(0, (byte) 7);
            file.truncate(4096);
            attempt("read", read);
            attempt("write", () -> buffer.putShort(SIZE / 2, (short) 1));
            attempt("short copy", () -> buffer.get(SIZE / 2, new byte[100]));
            attempt("long copy", () -> buffer.get(0, new byte[SIZE]));
            System.out.println("what is left: " + buffer.get(0));
        }
    }

    static void attempt(String name, Runnable access) throws InterruptedException {
        try {
            access.run();
            Thread.sleep(10);
            System.out.println(name + ": no error");
        } catch (InternalError expected) {
            System.out.println(name + ": InternalError");
        }
    }
}
