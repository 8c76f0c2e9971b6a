"""Points our tools and the home's own at a running server, and checks what they answer."""

import json
import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

from stacks.errors import require
from stacks.run import Process, Run


@dataclass(frozen=True)
class Marks:
    """What the tools must find in a server."""

    main_class: str
    thread: str
    """A part of the name of one of its threads."""
    live_class: str
    """A class that has instances."""
    has_perf_data: bool = True


def inspect(run: Run, server: Process, marks: Marks, pid: int | None = None) -> None:
    """`pid` is that of the JVM, if the start script stays as its parent."""
    pid = pid or server.pid
    check_our_tools(run, str(pid), marks)
    check_home_tools(run, str(pid), marks)
    os.kill(pid, signal.SIGQUIT)
    dump = re.compile(rf'Full thread dump.*^"[^\n]*{re.escape(marks.thread)}.*^Heap', re.DOTALL | re.MULTILINE)
    run.wait_until("a thread dump", lambda: dump.search(server.output()), server)


def check_our_tools(run: Run, pid: str, marks: Marks) -> None:
    jvms = json.loads(run.observe(run.tools / "rjps", "--all", "--json"))["jvms"]
    listed = [(jvm["main"], jvm["has_perf_data"]) for jvm in jvms if str(jvm["pid"]) == pid]
    require(listed == [(marks.main_class, marks.has_perf_data)], f"rjps lists the server as {listed}")

    dump = json.loads(run.observe(run.tools / "rjstack", "--json", pid))
    has_thread = any(marks.thread in thread["name"] and thread["frames"] for thread in dump["threads"])
    require(has_thread, f"rjstack shows no stack of {marks.thread}")
    require(not dump["deadlocks"], "rjstack shows a deadlock")

    histogram = run.observe(run.tools / "rjmap", "-histo:live", pid)
    require(marks.live_class in histogram.split(), f"rjmap counts no {marks.live_class}")
    require("<boot class loader>" in run.observe(run.tools / "rjmap", "-clstats", pid), "rjmap shows no class loader")


def check_home_tools(run: Run, pid: str, marks: Marks) -> None:
    commands = run.java_home / "bin"
    command_line = run.observe(commands / "jcmd", pid, "VM.command_line")
    require(f"java_command: {marks.main_class}" in command_line, "jcmd does not show the main class")
    run.record("jinfo", run.observe(commands / "jinfo", "-flag", "MaxHeapSize", pid))
    if marks.has_perf_data:
        names, values = run.observe(commands / "jstat", "-gc", pid).splitlines()
        counters = dict(zip(names.split(), values.split(), strict=True))
        require(int(counters["FGC"]) > 0 and float(counters["OU"]) > 0, "jstat misses the collection for rjmap")


def check_gc_log(file: Path) -> None:
    """After `inspect`, which forces a full collection."""
    has_collection = re.search(r"Pause Full .*\d+M->\d+M|\[Full GC ", file.read_text())
    require(has_collection, f"{file} shows no full collection")
