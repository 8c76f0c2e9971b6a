// vm: -XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:-UseCRC32CIntrinsics
// needs: compiler
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.zip.CRC32C;

/** The checksum of a mapped file that has shrunk is an error, not a crash. HotSpot's own routine dies of it. */
public class TruncatedChecksum {
    public static void main(String[] args) throws Exception {
        try (FileChannel file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 3001);
            CRC32C sum = new CRC32C();
            for (int round = 0; round < 5000; round++) {
                sum.update(mapped.clear());
            }
            System.out.println(sum.getValue());
            file.truncate(0);
            try {
                // The error may come a little late.
                for (int round = 0; round < 100; round++) {
                    sum.update(mapped.clear());
                    Thread.sleep(1);
                }
            } catch (InternalError e) {
                System.out.println("truncated");
            }
        }
    }
}
