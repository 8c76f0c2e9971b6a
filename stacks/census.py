"""Watches the processes of a trial: how much memory they hold, and which VM each runs.

They are the processes of the trial's network namespace, which a daemon keeps when it leaves its parent and session.
"""

import os
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stacks.errors import require

INTERVAL = 0.05
PAGE = os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Jvm:
    pid: int
    command: str
    vm: Path
    """The file that holds the VM's code."""


class Census:
    def __init__(self, java_home: Path) -> None:
        self.peak_bytes = 0
        self._java_home = java_home
        self._network = os.readlink("/proc/self/ns/net")
        self._strangers = {os.getpid()}
        self._observers: set[int] = set()
        self._jvms: dict[tuple[int, Path], Jvm] = {}
        self._is_over = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def exempt(self, pid: int) -> None:
        """Leaves out a tool that looks at the program, and is no part of it."""
        self._observers.add(pid)

    def jvms(self) -> list[Jvm]:
        """Every JVM seen so far. One that lives for less than `INTERVAL` may be missed."""
        return [jvm for jvm in list(self._jvms.values()) if jvm.pid not in self._observers]

    def is_alive(self, pid: int) -> bool:
        try:
            return os.readlink(f"/proc/{pid}/ns/net") == self._network
        except OSError:
            return False

    def end_all(self) -> None:
        self._is_over.set()
        self._watcher.join()
        deadline = time.monotonic() + 60
        while members := self._members():
            require(time.monotonic() < deadline, f"cannot end the processes {sorted(members)}")
            for pid in members:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(INTERVAL)

    def _members(self) -> set[int]:
        everyone = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        members = {pid for pid in everyone - self._strangers if self.is_alive(pid)}
        self._strangers = everyone - members
        return members

    def _watch(self) -> None:
        previous: set[int] = set()
        next_look: dict[int, float] = {}
        while not self._is_over.wait(INTERVAL):
            members = self._members() - self._observers
            # Until its `exec`, a new process shows its parent's memory.
            self.peak_bytes = max(self.peak_bytes, sum(map(resident_bytes, members & previous)))
            previous = members
            for pid in members:
                if time.monotonic() >= next_look.get(pid, 0) and (jvm := self._as_jvm(pid)):
                    self._jvms[pid, jvm.vm] = jvm
                    next_look[pid] = time.monotonic() + 1

    def _as_jvm(self, pid: int) -> Jvm | None:
        try:
            executable = Path(f"/proc/{pid}/exe").readlink()
            maps = Path(f"/proc/{pid}/maps").read_text(errors="replace")
            command = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
            if executable != Path(f"/proc/{pid}/exe").readlink():
                return None
        except OSError:
            return None
        vm = vm_among(maps, executable, self._java_home)
        return Jvm(pid, command, vm) if vm and command else None


def vm_among(maps: str, executable: Path, java_home: Path) -> Path | None:
    """Finds the VM in the text of `/proc/PID/maps`: a `libjvm.so`, or a command that is rjava itself."""
    files = {line[line.index("/") :] for line in maps.splitlines() if "/" in line}
    libraries = [Path(file) for file in files if file.endswith("/server/libjvm.so")]
    if libraries:
        # If there are two, the foreign one matters.
        return min(libraries, key=lambda library: library.is_relative_to(java_home))
    has_class_library = any(file.endswith(("/lib/modules", "/libjava.so")) for file in files)
    return executable if has_class_library else None


def resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * PAGE
    except OSError:
        return 0
