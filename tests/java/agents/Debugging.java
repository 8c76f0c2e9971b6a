// jdk: 11
// javac: -g

import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.function.*;

/** A session through JDI and the JDK's JDWP agent, with a program that runs on the same VM as this one. */
public class Debugging {
    static class Program {
        static long total;
        static volatile boolean isAsleep;
        final String name = "cart";

        @Override
        public String toString() {
            return name;
        }

        static int square(int side) {
            int area = side * side;
            return area;
        }

        static String version() {
            return "first edition";
        }

        static void tour(int start) {
            IntUnaryOperator lambda = value -> {
                return value + start;
            };
            IntUnaryOperator reference = Program::square;
            int sum = lambda.applyAsInt(1);
            sum += reference.applyAsInt(2);
            String text = "a " + new Program();
            try {
                total = sum / (start - 3);
            } catch (ArithmeticException e) {
                total = -text.length();
            }
        }

        static void ready() {}

        static void sleep() {
            try {
                isAsleep = true;
                Thread.sleep(600_000);
            } catch (InterruptedException | IllegalArgumentException e) {
                System.out.println("woken by " + e.getClass().getName());
            }
        }

        static void wander() {
            int stage = 1;
            Thread.yield();
            stage = square(stage + 1);
            java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
            System.out.println("stage " + stage);
        }

        public static void main(String[] args) throws Exception {
            for (int i = 0; i < 20_000; i++) tour(i);
            ready();
            tour(3);
            for (int i = 0; i < 4; i++) tour(3 + i);
            System.out.println(total + ", " + version());
            for (int i = 0; i < 2; i++) {
                isAsleep = false;
                Thread sleeper = new Thread(Program::sleep, "sleeper");
                sleeper.start();
                while (!isAsleep || sleeper.getState() != Thread.State.TIMED_WAITING) Thread.yield();
                ready();
                sleeper.join();
            }
            if (Runtime.version().feature() >= 21) {
                Runnable task = Program::wander;
                ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
            }
        }
    }

    static VirtualMachine vm;
    static EventRequestManager requests;
    static ClassType program;
    static ThreadReference thread;

    static Event await(EventRequest request) throws Exception {
        request.enable();
        vm.resume();
        for (;;) {
            for (Event event : vm.eventQueue().remove()) {
                if (event.request() != request) continue;
                requests.deleteEventRequest(request);
                if (event instanceof LocatableEvent) thread = ((LocatableEvent) event).thread();
                return event;
            }
        }
    }

    static void runTo(String method, int line) throws Exception {
        await(requests.createBreakpointRequest(program.methodsByName(method).get(0).allLineLocations().get(line)));
    }

    static void step(int depth, int times) throws Exception {
        for (int i = 0; i < times; i++) {
            StepRequest request = requests.createStepRequest(thread, StepRequest.STEP_LINE, depth);
            for (String library : List.of("java.*", "jdk.*", "sun.*")) request.addClassExclusionFilter(library);
            await(request);
            where();
        }
    }

    static void where() throws Exception {
        StackFrame frame = thread.frame(0);
        StringBuilder line = new StringBuilder(frame.location().method().name() + ":" + frame.location().lineNumber());
        boolean isGenerated = frame.location().lineNumber() < 0;
        for (LocalVariable variable : isGenerated ? List.<LocalVariable>of() : frame.visibleVariables()) {
            Value value = frame.getValue(variable);
            if (value instanceof PrimitiveValue || value instanceof StringReference) line.append(" " + variable.name() + "=" + value);
        }
        System.out.println(line);
    }

    static void set(int depth, String name, int value) throws Exception {
        thread.frame(depth).setValue(thread.frame(depth).visibleVariableByName(name), vm.mirrorOf(value));
    }

    static Value call(String name, Value... arguments) throws Exception {
        Method method = program.methodsByName(name).get(0);
        return program.invokeMethod(thread, method, List.of(arguments), ClassType.INVOKE_SINGLE_THREADED);
    }

    static ThreadReference sleeper() {
        return vm.allThreads().stream().filter(it -> it.name().equals("sleeper")).findAny().get();
    }

    static Process launch() throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
                .filter(it -> it.transport().name().equals("dt_socket")).findAny().get();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        settings.get("timeout").setValue("120000");
        String address = connector.startListening(settings);
        String agent = "-agentlib:jdwp=transport=dt_socket,address=127.0.0.1" + address.substring(address.lastIndexOf(':'));
        Process process = new ProcessBuilder(ProcessHandle.current().info().command().get(), agent, "-cp",
                System.getProperty("java.class.path"), Program.class.getName()).redirectErrorStream(true).start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        vm = connector.accept(settings);
        requests = vm.eventRequestManager();
        vm.eventQueue().remove();
        return process;
    }

    public static void main(String[] args) throws Exception {
        Process process = launch();
        ClassPrepareRequest prepare = requests.createClassPrepareRequest();
        prepare.addClassFilter(Program.class.getName());
        program = (ClassType) ((ClassPrepareEvent) await(prepare)).referenceType();
        runTo("ready", 0);

        System.out.println("-- into a lambda, a method reference, a concatenation and a handler");
        runTo("tour", 0);
        step(StepRequest.STEP_INTO, 20);
        System.out.println("-- over, and out");
        runTo("tour", 0);
        step(StepRequest.STEP_OVER, 7);
        step(StepRequest.STEP_OUT, 1);

        System.out.println("-- changing, calling and dropping");
        runTo("square", 1);
        set(0, "side", 5);
        System.out.println(call("square", vm.mirrorOf(12)));
        thread.popFrames(thread.frame(0));
        runTo("square", 1);
        where();
        thread.forceEarlyReturn(vm.mirrorOf(1000));
        Event write = await(requests.createModificationWatchpointRequest(program.fieldByName("total")));
        System.out.println("total becomes " + ((ModificationWatchpointEvent) write).valueToBe());
        runTo("tour", 0);
        set(0, "start", 3);
        ExceptionEvent thrown = (ExceptionEvent) await(requests.createExceptionRequest(null, true, true));
        System.out.println(thrown.exception().type().name() + " goes to line " + thrown.catchLocation().lineNumber());

        System.out.println("-- swapping code under a frame");
        runTo("version", 0);
        byte[] bytes = Debugging.class.getResourceAsStream("Debugging$Program.class").readAllBytes();
        String text = new String(bytes, StandardCharsets.ISO_8859_1).replace("first edition", "later edition");
        vm.redefineClasses(Map.of(program, text.getBytes(StandardCharsets.ISO_8859_1)));
        System.out.println("obsolete: " + thread.frame(0).location().method().isObsolete());
        thread.popFrames(thread.frame(0));

        runTo("ready", 0);
        sleeper().interrupt();
        runTo("ready", 0);
        ClassType failure = (ClassType) vm.classesByName(IllegalArgumentException.class.getName()).get(0);
        Method constructor = failure.concreteMethodByName("<init>", "()V");
        sleeper().stop(failure.newInstance(thread, constructor, List.of(), ClassType.INVOKE_SINGLE_THREADED));

        if (Runtime.version().feature() >= 21) {
            System.out.println("-- in a virtual thread");
            runTo("wander", 0);
            step(StepRequest.STEP_OVER, 2);
            step(StepRequest.STEP_INTO, 1);
            step(StepRequest.STEP_OUT, 1);
            step(StepRequest.STEP_OVER, 2);
            set(0, "stage", 7);
        }
        vm.resume();
        System.out.print(new String(process.getInputStream().readAllBytes()));
        System.out.println("exit " + process.waitFor());
    }
}
