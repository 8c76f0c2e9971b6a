"""A Cassandra node on JDK 8. This is the last release whose archive, with its scripts, is in Maven Central."""

import os
import shutil

from stacks.inspection import check_gc_log
from stacks.install import Installer
from stacks.program import Program
from stacks.programs import _cassandra
from stacks.run import Run

VERSION = "3.11.5"


def install(installer: Installer) -> None:
    installer.unpack(installer.artifact(f"org.apache.cassandra:apache-cassandra:{VERSION}:tar.gz:bin"), "cassandra")
    installer.compile("Readings.java", installer.folder / "cassandra/lib")


def run(run: Run) -> None:
    # It keeps its data and logs in its own folder.
    home = run.folder / "cassandra"
    shutil.copytree(run.installed / "cassandra", home, ignore=shutil.ignore_patterns("*doc"), copy_function=os.link)
    (home / "logs").mkdir()
    # Its search for jemalloc would run `ldconfig`, which rewrites the machine's cache.
    env = {"MAX_HEAP_SIZE": "1G", "HEAP_NEWSIZE": "200M", "CASSANDRA_LIBJEMALLOC": "-"}
    node = run.start(home / "bin/cassandra", "-f", *_cassandra.settings(run), env=env)
    # Since 8u331 the library refuses the address that this nodetool writes.
    nodetool = [str(home / "bin/nodetool"), "-Dcom.sun.jndi.rmiURLParsing=legacy"]
    _cassandra.exercise(run, node, home / "lib", nodetool)
    check_gc_log(home / "logs/gc.log.0.current")


PROGRAM = Program(
    title=f"Cassandra {VERSION}",
    work=_cassandra.WORK,
    releases=(8,),
    install=install,
    run=run,
    fixture=_cassandra.FIXTURE,
)
