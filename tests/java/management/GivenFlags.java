// vm: -XX:+UseG1GC -XX:MaxGCPauseMillis=77 -XX:G1HeapRegionSize=2m -XX:AutoBoxCacheMax=5000 -XX:-StackTraceInThrowable
// jdk: 8
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.VMOption;
import java.lang.management.ManagementFactory;

public class GivenFlags {
    public static void main(String[] arguments) {
        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        String[] names = {
            "UseG1GC", "UseSerialGC", "MaxGCPauseMillis", "AutoBoxCacheMax", "NativeMemoryTracking"
        };
        for (String name : names) {
            VMOption option = bean.getVMOption(name);
            System.out.println(name + " " + option.getValue() + " " + option.getOrigin() + " " + option.isWriteable());
        }
        System.out.println(bean.getVMOption("G1HeapRegionSize").getValue());
        System.out.println(Integer.valueOf(5000) == Integer.valueOf(5000));
        System.out.println(Integer.valueOf(5001) == Integer.valueOf(5001));
        System.out.println(new Exception().getStackTrace().length);
    }
}
