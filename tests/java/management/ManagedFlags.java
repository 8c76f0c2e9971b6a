// vm: -Xmx16m -XX:+DisplayVMOutputToStderr
import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import javax.management.Descriptor;
import javax.management.MBeanOperationInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** A flag that a bean sets has its effect, and the commands' bean offers what HotSpot's does, on the same terms. */
public class ManagedFlags {
    static final String COMMANDS = "GC.class_histogram GC.heap_dump GC.heap_info GC.run GC.run_finalization help"
        + " ManagementAgent.start ManagementAgent.start_local ManagementAgent.status ManagementAgent.stop Thread.print"
        + " VM.classloaders VM.command_line VM.flags VM.set_flag VM.system_properties VM.uptime VM.version"
        + " Compiler.codecache GC.finalizer_info System.trim_native_heap VM.classloader_stats VM.dynlibs VM.info";
    static int[] array;

    public static void main(String[] args) throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        Map<Object, String> terms = new HashMap<>();
        for (MBeanOperationInfo operation : server.getMBeanInfo(commands).getOperations()) {
            Descriptor about = operation.getDescriptor();
            Object[] permission = about.getFieldValues("dcmd.permissionClass", "dcmd.permissionName", "dcmd.permissionAction");
            terms.put(about.getFieldValue("dcmd.name"), java.util.Arrays.toString(permission));
        }
        String[] signature = {String[].class.getName()};
        String help = (String) server.invoke(commands, "help", new Object[] {new String[0]}, signature);
        for (String name : COMMANDS.split(" ")) {
            System.out.println(name + " " + terms.get(name) + ", in the help: " + help.contains("\n" + name + "\n"));
        }

        HotSpotDiagnosticMXBean bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        try {
            bean.setVMOption("UsePerfData", "false");
        } catch (IllegalArgumentException expected) {
            System.out.println("refused: " + bean.getVMOption("UsePerfData"));
        }
        for (String value : new String[] {"false", "true"}) {
            bean.setVMOption("ShowCodeDetailsInExceptionMessages", value);
            try {
                array[0]++;
            } catch (NullPointerException e) {
                System.out.println(e.getMessage());
            }
        }
        bean.setVMOption("HeapDumpOnOutOfMemoryError", "true");
        server.invoke(commands, "vmSetFlag", new Object[] {new String[] {"HeapDumpPath", "chosen"}}, signature);
        System.out.println(bean.getVMOption("HeapDumpPath"));
        try {
            array = new int[20 << 20];
        } catch (OutOfMemoryError expected) {
            System.out.println("dumped: " + new File("chosen").isFile());
        }
    }
}
