// vm: -agentlib:jdwp=transport=dt_socket,server=y,address=127.0.0.1:0,quiet=y,onjcmd=y

import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

/** `VM.start_java_debugging` starts an agent that has been waiting for it. */
public class DebuggingOnCommand {
    public static void main(String[] args) throws Exception {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        for (int i = 0; i < 2; i++) {
            System.out.print(ManagementFactory.getPlatformMBeanServer().invoke(commands, "vmStartJavaDebugging", null, null));
        }
    }
}
