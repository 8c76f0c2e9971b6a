// vm: -XX:MaxDirectMemorySize=5m -Dgreeting=hello
import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.*;
import java.nio.file.*;
import java.util.*;
import javax.management.*;

public class RuntimeBeans {
    static class Late {}

    static void flags(HotSpotDiagnosticMXBean bean) {
        for (String name : List.of("MaxDirectMemorySize", "MaxRAMPercentage", "HeapDumpPath")) {
            System.out.println(bean.getVMOption(name));
        }
        bean.setVMOption("HeapDumpPath", "dumps");
        bean.setVMOption("HeapDumpOnOutOfMemoryError", "true");
        bean.getDiagnosticOptions().stream().filter(it -> it.getName().matches("HeapDump(Path|On.*)")).map(String::valueOf)
                .sorted().forEach(System.out::println);
        for (String name : List.of("NoSuchFlag", "MaxHeapSize")) {
            try {
                bean.setVMOption(name, "1");
            } catch (IllegalArgumentException refused) {
                System.out.println(refused.getMessage());
            }
        }
    }

    static void heapDump(HotSpotDiagnosticMXBean bean) throws IOException {
        bean.dumpHeap("heap.hprof", true);
        System.out.println(new String(Files.readAllBytes(Path.of("heap.hprof")), 0, 18));
        try {
            bean.dumpHeap("heap.hprof", false);
        } catch (IOException refused) {
            System.out.println(refused);
        }
    }

    static void commands(MBeanServer server) throws Exception {
        ObjectName name = new ObjectName("com.sun.management:type=DiagnosticCommand");
        var operations = Arrays.stream(server.getMBeanInfo(name).getOperations()).map(MBeanOperationInfo::getName).toList();
        System.out.println(List.of("threadPrint", "gcRun", "vmFlags", "gcHeapDump").stream().map(operations::contains).toList());
        String[] signature = {String[].class.getName()};
        System.out.println(server.invoke(name, "threadPrint", new Object[] {new String[] {"-l"}}, signature).toString().contains("\"main\""));
        System.out.println(server.invoke(name, "vmSystemProperties", null, null).toString().contains("greeting=hello"));
        try {
            server.invoke(name, "threadPrint", new Object[] {new String[] {"-nonsense"}}, signature);
        } catch (RuntimeMBeanException refused) {
            System.out.println(refused.getCause().getClass());
        }
    }

    /** As a monitoring agent does. */
    static void readEverything(MBeanServer server) throws Exception {
        for (ObjectName name : server.queryNames(null, null)) {
            for (MBeanAttributeInfo attribute : server.getMBeanInfo(name).getAttributes()) {
                try {
                    server.getAttribute(name, attribute.getName());
                } catch (RuntimeMBeanException failure) {
                    if (!(failure.getCause() instanceof UnsupportedOperationException)) throw failure;
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        System.out.println(runtime.getInputArguments().contains("-Dgreeting=hello"));
        System.out.println(runtime.getName().startsWith(ProcessHandle.current().pid() + "@"));
        System.out.println(runtime.getUptime() > 0 && runtime.getStartTime() <= System.currentTimeMillis());
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long loaded = classes.getTotalLoadedClassCount();
        new Late();
        System.out.println(classes.getTotalLoadedClassCount() > loaded && !classes.isVerbose());
        HotSpotDiagnosticMXBean diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        flags(diagnostic);
        heapDump(diagnostic);
        commands(ManagementFactory.getPlatformMBeanServer());
        readEverything(ManagementFactory.getPlatformMBeanServer());
    }
}
