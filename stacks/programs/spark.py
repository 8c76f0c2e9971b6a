"""A standalone Spark cluster: a master, two workers with an executor each, and a driver."""

import json
from pathlib import Path
from typing import Any

from stacks.errors import require
from stacks.inspection import Marks, inspect
from stacks.install import Installer
from stacks.program import FIXTURES, Program, Warm
from stacks.run import LOOPBACK, Run, request

VERSION = "4.3.0"
MASTER = f"spark://{LOOPBACK}:7077"
MASTER_PAGE = 8080
MASTER_CLASS = "org.apache.spark.deploy.master.Master"
WORKER_CLASS = "org.apache.spark.deploy.worker.Worker"
SETTINGS = f"""\
spark.master {MASTER}
spark.driver.memory 768m
spark.executor.memory 768m
spark.cores.max 2
spark.scheduler.minRegisteredResourcesRatio 1
spark.scheduler.maxRegisteredResourcesWaitingTime 600s
spark.sql.shuffle.partitions 4
"""


def install(installer: Installer) -> None:
    installer.pip(f"pyspark=={VERSION}", "py4j==0.10.9.9")


def configure(run: Run) -> Path:
    """Returns Spark's home."""
    home = next(run.installed.glob("python/lib/python*/site-packages/pyspark"))
    run.env |= {
        "SPARK_HOME": home,
        "SPARK_CONF_DIR": run.write("conf/spark-defaults.conf", SETTINGS).parent,
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_NO_DAEMONIZE": "1",
        "SPARK_DAEMON_MEMORY": "256m",
        "PYSPARK_PYTHON": run.installed / "python/bin/python",
        **{f"SPARK_{kind}": run.folder / kind.lower() for kind in ("LOG_DIR", "PID_DIR", "WORKER_DIR", "LOCAL_DIRS")},
    }
    return home


def run(run: Run) -> None:
    home = configure(run)
    # PyPI's package lacks `start-master.sh` and `start-worker.sh`, but has the script that they call.
    daemon = (home / "sbin/spark-daemon.sh", "start")
    master = run.start(*daemon, MASTER_CLASS, "1", "--host", LOOPBACK)
    run.wait_for_page(MASTER_PAGE, "/json/", master)
    for number in "12":
        run.start(*daemon, WORKER_CLASS, number, "--cores", "1", "--memory", "1g", MASTER)
    run.wait_until("two workers", lambda: cluster()["aliveworkers"] == 2, master)

    run.call(home / "bin/spark-submit", "job.py")
    run.record("answer", (run.folder / "answers.txt").read_text())
    executors = len(list(run.folder.glob("worker_dir/app-*/*")))
    require(executors == 2, f"{executors} executors were started, where two should do")
    finished = run.wait_until("the end of the application", lambda: cluster()["completedapps"])
    run.record("application", finished[0]["state"])
    inspect(run, master, Marks(MASTER_CLASS, "dispatcher", MASTER_CLASS), run.jvm(MASTER_CLASS))


def run_long(run: Run) -> list[float]:
    run.call(configure(run) / "bin/spark-submit", "--master", "local[2]", "queries.py")
    figures = json.loads((run.folder / "figures.json").read_text())
    run.record("answers", figures["answers"])
    return [float(seconds) for seconds in figures["seconds"]]


def cluster() -> Any:
    return json.loads(request(MASTER_PAGE, "/json/").text)


PROGRAM = Program(
    title=f"Spark {VERSION}",
    work="A master and two workers run SQL over Parquet, and a Python job",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=FIXTURES / "spark",
    warm=Warm("Four queries over three million rows of Parquet, in one process", run_long),
)
