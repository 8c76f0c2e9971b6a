"""A current Cassandra node.

The registries have its jars but not its scripts, so `java` is started here, with the options that those pass on JDK 17.
"""

from zipfile import ZipFile

from stacks.inspection import check_gc_log
from stacks.install import Installer
from stacks.program import Program
from stacks.programs import _cassandra
from stacks.run import Run

VERSION = "5.0.9"


def install(installer: Installer) -> None:
    installer.compile("Readings.java", installer.dependencies(VERSION))


def run(run: Run) -> None:
    jars = run.installed / "lib"
    (agent,) = jars.glob("jamm-*.jar")
    with ZipFile(jars / f"cassandra-all-{VERSION}.jar") as jar:
        jar.extract("META-INF/hotspot_compiler", run.folder)
    logging = "-Dlogback.configurationFile=logback-node.xml"
    java = [f"{run.java_home}/bin/java", f"-javaagent:{agent}", "@modules.options", logging, "-cp", f"{jars}/*"]
    node = run.start(*java, "@node.options", *_cassandra.settings(run), _cassandra.DAEMON)
    _cassandra.exercise(run, node, jars, [*java, "-Xmx128m", "org.apache.cassandra.tools.NodeTool"])
    check_gc_log(run.folder / "gc.log")


PROGRAM = Program(
    title=f"Cassandra {VERSION}, without its scripts",
    work=_cassandra.WORK,
    releases=(17,),
    install=install,
    run=run,
    fixture=_cassandra.FIXTURE,
)
