// Any property of this prefix starts the JMX agent. This one makes it open no port.
// vm: -Dcom.sun.management.unused --limit-modules java.base,java.se,jdk.management
import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

public class AgentAtLaunch {
    public static void main(String[] args) throws Exception {
        System.out.println(ModuleLayer.boot().findModule("jdk.management.agent").isPresent());
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        System.out.println(ManagementFactory.getPlatformMBeanServer().isRegistered(commands));
    }
}
