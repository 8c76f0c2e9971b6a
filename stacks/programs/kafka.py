"""Three Kafka brokers, each a controller too. One gets SIGKILL while a producer writes, and is started again.

The registries have Kafka's jars but not its scripts, so `java` is started here, with the options that those pass.
"""

import signal

from stacks.errors import require
from stacks.inspection import Marks, check_gc_log, inspect
from stacks.install import Installer
from stacks.program import FIXTURES, Program, Warm
from stacks.run import LOOPBACK, Process, Run

VERSION = "4.1.2"
NODES = (1, 2, 3)
WARM_UNITS = 21
CLUSTER = "c3RhY2tzLWthZmthLTAwMQ"
MARKS = Marks("kafka.Kafka", "kafka-request-handler", "kafka.cluster.Partition")


def install(installer: Installer) -> None:
    libraries = installer.dependencies(VERSION)
    for source in ("Ledger.java", "Traffic.java"):
        installer.compile(source, libraries)


def run(run: Run) -> None:
    formatters = [format_storage(run, node, NODES) for node in NODES]
    for formatter in formatters:
        formatter.finish()
    brokers = {node: start_broker(run, node) for node in NODES}
    for broker in brokers.values():
        wait_for_start(run, broker)

    servers = ",".join(f"{LOOPBACK}:{broker_port(node)}" for node in NODES)
    pids = [str(broker.pid) for broker in brokers.values()]
    run.record("producer", java(run, "-Xmx256m", "-Dlog4j2.level=OFF", "Ledger", "produce", servers, *pids).finish())
    ended = {node: broker.popen.returncode for node, broker in brokers.items() if broker.popen.poll() is not None}
    require(list(ended.values()) == [-signal.SIGKILL], f"one broker was to be killed, but the statuses are {ended}")

    (victim,) = ended
    brokers[victim] = start_broker(run, victim)
    wait_for_start(run, brokers[victim])
    run.record("consumer", java(run, "-Xmx256m", "-Dlog4j2.level=OFF", "Ledger", "consume", servers).finish())
    inspect(run, brokers[victim], MARKS)
    check_gc_log(run.folder / f"gc-{victim}.log")


def run_long(run: Run) -> list[float]:
    """One broker. Its client always runs on the JDK."""
    node = NODES[0]
    format_storage(run, node, (node,)).finish()
    broker = start_broker(run, node)
    wait_for_start(run, broker)
    client = (run.jdk / "bin/java", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=OFF", "-cp", class_path(run), "Traffic")
    server = f"{LOOPBACK}:{broker_port(node)}"
    return run.repeat(WARM_UNITS, lambda: run.record("traffic", run.observe(*client, server)), broker)


def format_storage(run: Run, node: int, nodes: tuple[int, ...]) -> Process:
    voters = ",".join(f"{voter}@{LOOPBACK}:{controller_port(voter)}" for voter in nodes)
    settings = f"""
        node.id={node}
        process.roles=broker,controller
        controller.quorum.voters={voters}
        controller.listener.names=CONTROLLER
        listeners=PLAINTEXT://{LOOPBACK}:{broker_port(node)},CONTROLLER://{LOOPBACK}:{controller_port(node)}
        log.dirs=data-{node}
        offsets.topic.num.partitions=3
        initial.broker.registration.timeout.ms=600000
    """
    file = run.write(f"broker-{node}.properties", settings)
    return java(run, "-Xmx256m", "kafka.tools.StorageTool", "format", "--cluster-id", CLUSTER, "--config", str(file))


def start_broker(run: Run, node: int) -> Process:
    gc_log = f"-Xlog:gc*:file=gc-{node}.log:time,tags:filecount=10,filesize=100M"
    return java(run, "@broker.options", gc_log, MARKS.main_class, f"broker-{node}.properties")


def wait_for_start(run: Run, broker: Process) -> None:
    run.wait_until("the start of a broker", lambda: "Kafka Server started" in broker.output(), broker)


def java(run: Run, *arguments: str) -> Process:
    return run.start(run.java_home / "bin/java", "-cp", class_path(run), *arguments)


def class_path(run: Run) -> str:
    return f"{run.installed}/classes:{run.installed}/lib/*"


def broker_port(node: int) -> int:
    return 9090 + node


def controller_port(node: int) -> int:
    return 9190 + node


PROGRAM = Program(
    title=f"Kafka {VERSION}, without its scripts",
    work="Three brokers keep 300,000 records while one is killed",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=FIXTURES / "kafka",
    warm=Warm("One broker takes 200,000 records in small batches, and serves them", run_long),
)
