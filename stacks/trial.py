"""One program on one VM. `conduct` starts this module as the first process of a sandbox."""

import json
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from stacks import jdks, programs, sandbox
from stacks.census import Census, Jvm
from stacks.errors import StackError, require
from stacks.outcome import Outcome
from stacks.run import Run, Setting

PATIENCE = 3600
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def conduct(name: str, setting: Setting, is_warm: bool) -> None:
    command = [sys.executable, "-P", "-m", "stacks.trial", name, json.dumps(asdict(setting), default=str)]
    command += ["warm"] if is_warm else []
    with subprocess.Popen(sandbox.enclose(command, setting.folder), start_new_session=True) as trial:
        try:
            status = trial.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise StackError(f"no end after {PATIENCE} s: see {setting.folder}") from None
        finally:
            trial.terminate()
    require(status == 0, "the sandbox failed; it needs user namespaces")


def main(name: str, setting: Setting, is_warm: bool) -> None:
    program = programs.load(name)
    census = Census(setting.java_home)
    run = Run(setting, census)
    if program.fixture:
        shutil.copytree(program.fixture, run.folder)
    else:
        run.folder.mkdir()

    problem = unit_seconds = None
    start = time.monotonic()
    try:
        if is_warm and program.warm:
            unit_seconds = program.warm.run(run)
        else:
            program.run(run)
        require(run.results, "nothing was recorded")
        check_vms(census.jvms(), setting.java_home)
    except StackError as error:
        problem = str(error)
    except Exception as error:  # An answer that the module cannot read fails this trial alone.
        traceback.print_exc()
        problem = repr(error)
    finally:
        seconds = time.monotonic() - start
        for ending in ENDING_SIGNALS:
            signal.signal(ending, signal.SIG_IGN)
        census.end_all()

    jvms = census.jvms()
    (setting.folder / "jvms.txt").write_text("".join(f"{jvm.pid} {jvm.vm} {jvm.command}\n" for jvm in jvms))
    release = jdks.release_of(setting.jdk) or 0
    outcome = Outcome(program.title, release, problem, run.results, len(jvms), seconds, census.peak_bytes, unit_seconds)
    outcome.store(setting.folder)


def check_vms(jvms: Sequence[Jvm], java_home: Path) -> None:
    require(jvms, "no JVM was seen")
    for jvm in jvms:
        require(jvm.vm.is_relative_to(java_home), f"process {jvm.pid} ran on {jvm.vm}, which is not in {java_home}")


def exit_on_signals() -> None:
    """Makes the signals that end a process run its `finally` blocks."""
    for ending in ENDING_SIGNALS:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))


if __name__ == "__main__":
    exit_on_signals()
    paths = {field: Path(path) for field, path in json.loads(sys.argv[2]).items()}
    main(sys.argv[1], Setting(**paths), "warm" in sys.argv[3:])
