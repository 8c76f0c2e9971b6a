// jdk: 21
// javac: -g

import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

/** A debugger lists, suspends and shows virtual threads, some of which never stop mounting and unmounting. */
public class DebuggedVirtualThreads {
    static class Program {
        static final Object LOCK = new Object();
        static volatile boolean isOver;
        static volatile long turns;

        static void park() {
            int mark = 7;
            while (!isOver) LockSupport.park();
        }

        static void churn() {
            while (!isOver) {
                synchronized (LOCK) {
                    turns++;
                }
                Thread.yield();
                LockSupport.parkNanos(1000);
            }
        }

        static void ready() {}

        public static void main(String[] arguments) throws Exception {
            Thread parker = Thread.ofVirtual().name("parker").start(Program::park);
            List<Thread> all = new ArrayList<>(List.of(parker));
            for (int i = 0; i < 4; i++) all.add(Thread.ofVirtual().name("churner " + i).start(Program::churn));
            while (parker.getState() != Thread.State.WAITING || turns < 500) Thread.sleep(1);
            ready();
            while (!isOver) Thread.sleep(1);
            LockSupport.unpark(parker);
            for (Thread thread : all) thread.join();
        }
    }

    static VirtualMachine vm;

    static Event await(EventRequest request) throws Exception {
        request.enable();
        vm.resume();
        for (;;) {
            for (Event event : vm.eventQueue().remove()) {
                if (event.request() != request) continue;
                vm.eventRequestManager().deleteEventRequest(request);
                return event;
            }
        }
    }

    static Process launch() throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
                .filter(it -> it.transport().name().equals("dt_socket")).findAny().get();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        settings.get("timeout").setValue("120000");
        String address = connector.startListening(settings), port = address.substring(address.lastIndexOf(':'));
        Process process = new ProcessBuilder(ProcessHandle.current().info().command().get(),
                "-agentlib:jdwp=transport=dt_socket,includevirtualthreads=y,address=127.0.0.1" + port,
                "-cp", System.getProperty("java.class.path"), Program.class.getName()).inheritIO().start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        vm = connector.accept(settings);
        vm.eventQueue().remove();
        return process;
    }

    static List<ThreadReference> virtualThreads() {
        return vm.allThreads().stream().filter(ThreadReference::isVirtual).sorted(Comparator.comparing(ThreadReference::name)).toList();
    }

    public static void main(String[] arguments) throws Exception {
        Process process = launch();
        EventRequestManager requests = vm.eventRequestManager();
        ClassPrepareRequest preparation = requests.createClassPrepareRequest();
        preparation.addClassFilter(Program.class.getName());
        ClassType program = (ClassType) ((ClassPrepareEvent) await(preparation)).referenceType();
        await(requests.createBreakpointRequest(program.methodsByName("ready").get(0).location()));

        for (ThreadReference thread : virtualThreads()) {
            System.out.println(thread.name() + " in " + thread.threadGroup().name() + ", suspended " + thread.isSuspended());
        }
        ThreadReference parker = virtualThreads().get(4);
        System.out.println("status " + parker.status() + ", owns " + parker.ownedMonitors());
        for (StackFrame frame : parker.frames()) {
            System.out.println("  " + frame.location().method().name());
            if (frame.location().declaringType() == program) System.out.println("    " + frame.getValue(frame.visibleVariableByName("mark")));
        }

        boolean stoodStill = true;
        for (int round = 0; round < 20; round++) {
            Value turns = program.getValue(program.fieldByName("turns"));
            for (ThreadReference thread : virtualThreads()) thread.frames();
            stoodStill &= turns.equals(program.getValue(program.fieldByName("turns")));
            vm.resume();
            Thread.sleep(2);
            vm.suspend();
        }
        System.out.println("stood still: " + stoodStill);

        MethodEntryRequest entry = requests.createMethodEntryRequest();
        entry.addThreadFilter(virtualThreads().get(2));
        entry.addClassFilter(LockSupport.class.getName());
        entry.addCountFilter(3);
        System.out.println("entered in " + ((MethodEntryEvent) await(entry)).thread().name());

        program.setValue(program.fieldByName("isOver"), vm.mirrorOf(true));
        ThreadDeathRequest death = requests.createThreadDeathRequest();
        death.addThreadFilter(parker);
        System.out.println("ended: " + ((ThreadDeathEvent) await(death)).thread().name());
        vm.dispose();
        System.out.println("exit " + process.waitFor());
    }
}
