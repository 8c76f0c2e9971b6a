// A program attaches to itself and loads agents, by the operation and by the command.
// jdk: 11
// vm: -Djdk.attach.allowAttachSelf --add-opens jdk.attach/sun.tools.attach=ALL-UNNAMED
// agent: later
// compare: stderr
import com.sun.tools.attach.AgentInitializationException;
import com.sun.tools.attach.AgentLoadException;
import com.sun.tools.attach.VirtualMachine;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;

public class LateAgents {
    static VirtualMachine self;

    static native int timesAttached();

    interface Load {
        void run() throws Exception;
    }

    public static void agentmain(String options, Instrumentation instrumentation) {
        System.out.println("agentmain " + options + " " + instrumentation.isRetransformClassesSupported());
    }

    static void attempt(Load load) throws Exception {
        try {
            load.run();
            System.out.println("loaded");
        } catch (AgentInitializationException failed) {
            System.out.println("returned " + failed.returnValue());
        } catch (AgentLoadException failed) {
            System.out.println(failed.getMessage());
        }
    }

    static void command(String line) throws Exception {
        Object reply = self.getClass().getMethod("executeJCmd", String.class).invoke(self, line);
        System.out.println(line.split(" ")[0] + ": " + new String(((InputStream) reply).readAllBytes()));
    }

    public static void main(String[] args) throws Exception {
        String library = System.getProperty("java.library.path") + "/libLateAgents.so";
        String jar = System.getProperty("agent.jar");
        self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        attempt(() -> self.loadAgent(jar, "a=b"));
        attempt(() -> self.loadAgentPath(library, "first"));
        attempt(() -> self.loadAgentPath(library));
        attempt(() -> self.loadAgentPath(library, "fail"));
        attempt(() -> self.loadAgentPath("/no/such.so"));
        attempt(() -> self.loadAgentLibrary("nosuch"));
        attempt(() -> self.loadAgentLibrary("zip"));
        command("JVMTI.agent_load " + library + " \"two words\"");
        command("JVMTI.agent_load " + jar + " word");
        command("JVMTI.data_dump");
        System.out.println(timesAttached());
    }
}
