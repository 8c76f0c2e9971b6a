"""What the two versions of Cassandra are given to do."""

import re
from collections.abc import Sequence
from pathlib import Path

from stacks.errors import require
from stacks.inspection import Marks, inspect
from stacks.program import FIXTURES
from stacks.run import Process, Run

FIXTURE = FIXTURES / "cassandra"
WORK = "Writes 60,000 rows, flushes, revises, compacts and reads"
DAEMON = "org.apache.cassandra.service.CassandraDaemon"
MARKS = Marks(DAEMON, "ScheduledTasks", "org.apache.cassandra.db.ColumnFamilyStore", has_perf_data=False)
PORT = 9042


def settings(run: Run) -> list[str]:
    return [f"-Dcassandra.config={(run.folder / 'node.yaml').as_uri()}", "-Dcassandra.skip_wait_for_gossip_to_settle=0"]


def exercise(run: Run, node: Process, jars: Path, nodetool: Sequence[str | Path]) -> None:
    def client(step: str) -> list[str]:
        class_path = f"{run.installed}/classes:{jars}/*"
        logging = "-Dlogback.configurationFile=logback-node.xml"
        output = run.call(run.java_home / "bin/java", "-Xmx256m", logging, "-cp", class_path, "Readings", step)
        return re.findall(r"^(?:SELECT|conditional) .*", output, re.MULTILINE)

    run.wait_for_port(PORT, node)
    client("write")
    run.call(*nodetool, "flush", "plant")
    run.record("revise", "\n".join(client("revise")))
    run.call(*nodetool, "flush", "plant")
    run.call(*nodetool, "compact", "plant")
    run.record("read", "\n".join(client("read")))

    statistics = run.call(*nodetool, "tablestats", "plant.readings")
    for name in ("SSTable count", "Number of partitions (estimate)", "Local write count"):
        run.record(name, re.findall(rf"\t{re.escape(name)}: (\d+)", statistics)[0])
    ((used, limit),) = re.findall(r"^Heap Memory \(MB\) *: ([\d.]+) / ([\d.]+)", run.call(*nodetool, "info"), re.M)
    require(0 < float(used) <= float(limit) <= 1024, f"nodetool shows a heap of {used} in {limit} MiB")
    inspect(run, node, MARKS)
    run.kill(node.pid)
