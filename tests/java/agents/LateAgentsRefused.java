// jdk: 11
// vm: -Djdk.attach.allowAttachSelf -XX:-EnableDynamicAgentLoading
// agent: later
import com.sun.tools.attach.AgentLoadException;
import com.sun.tools.attach.VirtualMachine;

public class LateAgentsRefused {
    public static void agentmain(String options) {
        System.out.println("loaded");
    }

    public static void main(String[] args) throws Exception {
        try {
            VirtualMachine.attach(Long.toString(ProcessHandle.current().pid())).loadAgent(System.getProperty("agent.jar"));
        } catch (AgentLoadException refused) {
            System.out.println(refused.getMessage().trim());
        }
    }
}
