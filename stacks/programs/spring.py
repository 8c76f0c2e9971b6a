"""A Spring Boot service with JPA and Actuator, in which eight clients move money at once."""

import http.client
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from stacks.errors import require
from stacks.inspection import Marks, inspect
from stacks.install import Installer
from stacks.program import FIXTURES, Program, Warm
from stacks.run import LOOPBACK, PATIENCE, Run, request

PORT = 8080
ACCOUNTS = 50
ORDERS = 3000
CLIENTS = 8
WARM_UNITS = 30
ORDERS_OF_A_CLIENT = 500
# The meters that dashboards show, and that Micrometer gets from the VM.
METERS = (
    "jvm.buffer.count",
    "jvm.classes.loaded",
    "jvm.compilation.time",
    "jvm.gc.live.data.size",
    "jvm.gc.max.data.size",
    "jvm.gc.memory.allocated",
    "jvm.gc.pause",
    "jvm.memory.committed",
    "jvm.memory.used",
    "jvm.threads.live",
    "jvm.threads.started",
    "process.cpu.time",
    "process.files.max",
    "process.uptime",
    "system.cpu.count",
)


def install(installer: Installer) -> None:
    installer.maven("--file", installer.project, "package")


def run(run: Run) -> None:
    jar = run.installed / "project/target/bank.jar"
    service = run.start("java", "-Xmx512m", "-jar", jar)
    run.wait_for_page(PORT, "/actuator/health", service)
    move_money(run)
    ask_actuator(run, service.pid)
    inspect(run, service, Marks(str(jar), "http-nio", "bank.Bank"))
    run.kill(service.pid)
    run.record("graceful shutdown", "Graceful shutdown complete" in service.finish(143))


def run_long(run: Run) -> list[float]:
    service = run.start("java", "-Xmx512m", "-jar", run.installed / "project/target/bank.jar")
    run.wait_for_page(PORT, "/actuator/health", service)
    open_accounts()
    with ThreadPoolExecutor(CLIENTS) as clients:
        seconds = run.repeat(WARM_UNITS, lambda: list(clients.map(keep_ordering, range(CLIENTS))), service)
    run.record("richest", get("/richest"))
    return seconds


def keep_ordering(client: int) -> None:
    chance = random.Random(client)
    with closing(http.client.HTTPConnection(LOOPBACK, PORT, timeout=PATIENCE)) as connection:
        for _ in range(ORDERS_OF_A_CLIENT):
            payer, payee = chance.sample(range(ACCOUNTS), 2)
            order = json.dumps({"payer": payer, "payee": payee, "amount": chance.randrange(1, 1000)}).encode()
            for method, path, body in (("GET", "/richest", None), ("POST", "/transfers", order)):
                connection.request(method, path, body, {"Content-Type": "application/json"})
                with connection.getresponse() as response:
                    response.read()
                    require(response.status == 200, f"{path} has the status {response.status}")


def open_accounts() -> None:
    for number in range(ACCOUNTS):
        request(PORT, "/accounts", "POST", json.dumps({"id": number, "owner": f"Zoë {number % 7}", "balance": 0}))


def move_money(run: Run) -> None:
    open_accounts()
    chance = random.Random(1)
    orders = [(*chance.sample(range(ACCOUNTS), 2), chance.randrange(-50, 1000)) for _ in range(ORDERS)]
    with ThreadPoolExecutor(CLIENTS) as clients:
        run.record("statuses", sorted(Counter(clients.map(place, orders)).items()))

    expected: Counter[int] = Counter()
    for payer, payee, amount in orders:
        expected.update({payer: -max(amount, 0), payee: max(amount, 0)})
    balances = {account["id"]: account["balance"] for account in get("/accounts")}
    require(balances == dict(expected), "the balances are not those of the accepted orders")
    run.record("richest", get("/richest"))
    run.record("spending", get("/spending"))


def place(order: tuple[int, int, int]) -> int:
    get("/richest")
    payer, payee, amount = order
    return request(PORT, "/transfers", "POST", json.dumps({"payer": payer, "payee": payee, "amount": amount})).status


def ask_actuator(run: Run, pid: int) -> None:
    run.record("health", get("/actuator/health"))
    require(get("/actuator/info")["process"]["pid"] == pid, "Actuator names another process")
    run.record("main threads", sum(t["threadName"] == "DestroyJavaVM" for t in get("/actuator/threaddump")["threads"]))
    run.record("heap dump", request(PORT, "/actuator/heapdump").text[:18])
    # Only a full collection, such as that for the dump, sets the size of the live data.
    run.wait_until("the size of the live data", lambda: measure("jvm.gc.live.data.size"))
    for meter in METERS:
        run.record(f"{meter} is positive", measure(meter) > 0)
    run.record("timed transfers", measure("http.server.requests?tag=uri:/transfers"))


def measure(meter: str) -> float:
    return float(get(f"/actuator/metrics/{meter}")["measurements"][0]["value"])


def get(path: str) -> Any:
    response = request(PORT, path)
    require(response.status == 200, f"{path} has the status {response.status}")
    return json.loads(response.text)


PROGRAM = Program(
    title="Spring Boot 4.2.0",
    work=f"{2 * ORDERS:,} requests from {CLIENTS} clients through JPA, then Actuator",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=FIXTURES / "bank",
    warm=Warm(f"{2 * CLIENTS * ORDERS_OF_A_CLIENT:,} requests through JPA", run_long),
)
