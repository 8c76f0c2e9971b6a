// vm: -agentlib:jdwp=transport=dt_socket,server=y,address=127.0.0.1:0,quiet=y,onjcmd=y
// vm: -Djdk.attach.allowAttachSelf --add-opens jdk.attach/sun.tools.attach=ALL-UNNAMED

import com.sun.tools.attach.VirtualMachine;
import java.io.InputStream;

/** `VM.start_java_debugging` starts an agent that has been waiting for it. */
public class DebuggingOnCommand {
    public static void main(String[] args) throws Exception {
        VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        for (int i = 0; i < 2; i++) {
            Object reply = self.getClass().getMethod("executeJCmd", String.class).invoke(self, "VM.start_java_debugging");
            System.out.print(new String(((InputStream) reply).readAllBytes()));
        }
    }
}
