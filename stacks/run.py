"""What a program's module can do in its sandbox. Every wait is bounded, and whatever is left running is ended."""

import hashlib
import http.client
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from stacks.census import Census
from stacks.errors import StackError, require

T = TypeVar("T")
Env = Mapping[str, str | Path]

PATIENCE = 900
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Setting:
    installed: Path
    """What the program's `install` has filled. Both VMs use it, so a run writes elsewhere."""
    libraries: Path
    java_home: Path
    """The JDK, or rjava's home on it."""
    jdk: Path
    tools: Path
    """The folder of `rjcmd` and the others."""
    folder: Path


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    log: Path

    @property
    def pid(self) -> int:
        return self.popen.pid

    def output(self) -> str:
        """Standard output and error so far."""
        return self.log.read_text(errors="replace")

    def finish(self, status: int | None = 0) -> str:
        """Waits for the end, and returns the output. With `None`, any exit status will do."""
        try:
            actual = self.popen.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise StackError(f"no end after {PATIENCE} s: see {self.log}") from None
        require(status in (None, actual), f"exit status {actual}: see {self.log}")
        return self.output()


class Run:
    def __init__(self, setting: Setting, census: Census) -> None:
        self.installed = setting.installed
        self.libraries = setting.libraries
        self.java_home = setting.java_home
        self.jdk = setting.jdk
        self.tools = setting.tools
        self.folder = setting.folder / "work"
        """The working directory, which starts as a copy of the fixture."""
        self.env: dict[str, str | Path] = {
            "JAVA_HOME": self.java_home,
            "PATH": f"{self.java_home}/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": setting.folder / "home",
            "LANG": "C.UTF-8",
        }
        """The whole environment of every command. A module may add to it."""
        self.results: list[str] = []
        self._logs = setting.folder / "logs"
        self._census = census

    def record(self, name: str, value: object) -> None:
        """Notes a result that must be the same on both VMs."""
        self.results += [f"{name}: {line}" for line in str(value).splitlines() or [""]]

    def record_files(self, pattern: str) -> None:
        """Notes that these files of `folder` must have the same bytes on both VMs."""
        files = sorted(self.folder.glob(pattern))
        require(files, f"there is no {pattern} in {self.folder}")
        for file in files:
            self.record(file.name, hashlib.sha256(file.read_bytes()).hexdigest())

    def write(self, name: str, text: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def start(self, *command: str | Path, env: Env | None = None, stdin: Path | None = None) -> Process:
        """Starts a command in the background."""
        self._logs.mkdir(exist_ok=True)
        log = self._logs / f"{len(os.listdir(self._logs)):02}-{Path(command[0]).name}.log"
        with log.open("wb") as output, open(stdin or os.devnull, "rb") as source:
            popen = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**self.env, **(env or {})},
                stdin=source,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return Process(popen, log)

    def call(self, *command: str | Path, env: Env | None = None, stdin: Path | None = None) -> str:
        """Runs a command that must succeed, and returns its output."""
        return self.start(*command, env=env, stdin=stdin).finish()

    def observe(self, *command: str | Path) -> str:
        """Like `call`, for a tool of `tools` or `jdk`. Its memory and its VM do not count."""
        tool = self.start(*command)
        self._census.exempt(tool.pid)
        return tool.finish()

    def wait_until(self, what: str, probe: Callable[[], T | None], server: Process | None = None) -> T:
        """Repeats `probe` until it returns something true. It may fail to connect, but `server` may not end."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                if found := probe():
                    return found
            except (OSError, http.client.HTTPException):
                pass
            if server and server.popen.poll() is not None:
                raise StackError(f"exit status {server.popen.returncode} before {what}: see {server.log}")
            time.sleep(0.1)
        raise StackError(f"waited {PATIENCE} s for {what}: see {self._logs}")

    def wait_for_port(self, port: int, server: Process | None = None) -> None:
        self.wait_until(f"port {port}", lambda: socket.create_connection((LOOPBACK, port), PATIENCE), server).close()

    def wait_for_page(self, port: int, path: str, server: Process | None = None) -> None:
        self.wait_until(f"{path} on port {port}", lambda: request(port, path).status == 200, server)

    def jvm(self, word: str) -> int:
        """The id of the running JVM that has `word` in its command line."""

        def find() -> int | None:
            named = (jvm.pid for jvm in self._census.jvms() if word in jvm.command)
            return next(filter(self._census.is_alive, named), None)

        return self.wait_until(f"a JVM with {word}", find)

    def repeat(self, units: int, work: Callable[[], object], server: Process) -> list[float]:
        """Does the work so many times, and gives the server's processor time for each."""
        marks = [processor_seconds(server.pid)]
        for _ in range(units):
            work()
            marks.append(processor_seconds(server.pid))
        return [after - before for before, after in pairwise(marks)]

    def kill(self, pid: int, how: signal.Signals = signal.SIGTERM) -> None:
        """Signals a process of this run, and waits for its end."""
        require(self._census.is_alive(pid), f"process {pid} has already ended: see {self._logs}")
        os.kill(pid, how)
        self.wait_until(f"the end of process {pid}", lambda: not self._census.is_alive(pid))


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Response:
    status: int
    text: str


def request(
    port: int, path: str, method: str = "GET", body: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """One HTTP request on loopback. A body is JSON unless `headers` say otherwise."""
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE)
    content_type = {} if body is None else {"Content-Type": "application/json"}
    try:
        connection.request(method, path, None if body is None else body.encode(), {**content_type, **(headers or {})})
        response = connection.getresponse()
        return Response(response.status, response.read().decode(errors="replace"))
    finally:
        connection.close()
