"""A Trino server, which answers reports on the data of its TPC-H connector.

Its launcher takes `java` from `PATH`. The package has no `etc`, so `jvm.config` follows its manual.
"""

import hashlib
import json
import sys
from contextlib import suppress
from urllib.parse import urlsplit

from stacks.errors import StackError, require
from stacks.inspection import Marks, check_gc_log, inspect
from stacks.install import Installer
from stacks.program import FIXTURES, Program
from stacks.run import Run, request

VERSION = "434"
PORT = 8080
MARKS = Marks("io.trino.server.TrinoServer", "http-worker", "io.trino.execution.SqlTaskManager")
SESSION = {"X-Trino-User": "stacks", "X-Trino-Catalog": "tpch", "X-Trino-Schema": "tiny", "Content-Type": "text/plain"}


def install(installer: Installer) -> None:
    installer.conda(f"trino-server={VERSION}")


def run(run: Run) -> None:
    home = run.installed / "conda/opt/trino-server"
    (run.folder / "plugins").mkdir()
    for catalog in (run.folder / "etc/catalog").iterdir():
        (run.folder / "plugins" / catalog.stem).symlink_to(home / "plugin" / catalog.stem)
    # The launcher asks for a command of this name.
    (run.folder / "python").symlink_to(sys.executable)
    path = {"PATH": f"{run.env['PATH']}:{run.folder}"}
    server = run.start(home / "bin/launcher", "run", "--etc-dir=etc", f"--data-dir={run.folder}", env=path)
    run.wait_until("the start of Trino", is_ready, server)

    for number, query in enumerate((run.folder / "reports.sql").read_text().split(";")[:-1], 1):
        rows = execute(query)
        require(rows, f"report {number} is empty")
        digest = hashlib.sha256(json.dumps(rows).encode()).hexdigest()
        run.record(f"report {number}", f"{len(rows)} rows from {rows[0]}, {digest}")
    inspect(run, server, MARKS)
    run.kill(server.pid)
    check_gc_log(run.folder / "gc.log")


def is_ready() -> bool:
    """It takes queries before it has told itself which catalogs it serves."""
    with suppress(StackError):
        return '"starting":false' in request(PORT, "/v1/info").text and bool(execute("SELECT count(*) FROM region"))
    return False


def execute(query: str) -> list[object]:
    rows: list[object] = []
    page = json.loads(request(PORT, "/v1/statement", "POST", query, SESSION).text)
    # The server ends the query after `query.max-run-time`.
    while True:
        if "error" in page:
            raise StackError(f"query {page['id']} failed: {page['error']['message']}")
        rows += page.get("data", [])
        if "nextUri" not in page:
            return rows
        page = json.loads(request(PORT, urlsplit(page["nextUri"]).path, headers=SESSION).text)


PROGRAM = Program(
    title=f"Trino {VERSION}",
    work="Joins, windows and aggregates on TPC-H data",
    releases=(17,),
    install=install,
    run=run,
    fixture=FIXTURES / "trino",
)
