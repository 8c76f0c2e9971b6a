"""An OpenSearch node, which indexes and searches a generated shop's orders."""

import json
import os
import random
import shutil
from typing import Any

from stacks.errors import require
from stacks.inspection import Marks, check_gc_log, inspect
from stacks.install import Installer
from stacks.program import Program
from stacks.run import LOOPBACK, Run, request

VERSION = "3.5.0"
PORT = 9200
BATCHES, BATCH_SIZE = 20, 2000
MARKS = Marks("org.opensearch.bootstrap.OpenSearch", "[search]", "org.opensearch.index.shard.IndexShard")

SETTINGS = {
    "discovery.type": "single-node",
    "network.host": LOOPBACK,
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}
FIELDS = {
    "number": "integer",
    "town": "keyword",
    "cents": "long",
    "placed": "date",
    "note": "text",
    "place": "geo_point",
}
SEARCHES: dict[str, dict[str, Any]] = {
    "words": {"query": {"match": {"note": "w3 w140 w777"}}, "sort": ["_score", "number"]},
    "phrase": {"query": {"match_phrase": {"note": "w1 w2"}}, "sort": ["number"]},
    "fuzzy": {"query": {"fuzzy": {"town": "town-1x"}}, "sort": [{"cents": "desc"}, "number"]},
    "near": {"query": {"geo_distance": {"distance": "900km", "place": [10, 50]}}, "sort": ["number"]},
    "script": {"query": {"script": {"script": "doc['cents'].value % 97 == 3"}}, "sort": ["number"]},
    "towns": {
        "size": 0,
        "aggs": {
            "towns": {"terms": {"field": "town", "size": 5}, "aggs": {"cents": {"stats": {"field": "cents"}}}},
            "prices": {"cardinality": {"field": "cents"}},
        },
    },
    "months": {
        "size": 0,
        "query": {"range": {"cents": {"gte": 20_000}}},
        "aggs": {
            "months": {
                "date_histogram": {"field": "placed", "calendar_interval": "month", "time_zone": "Europe/Oslo"},
                "aggs": {"cents": {"sum": {"field": "cents"}}},
            }
        },
    },
}


def install(installer: Installer) -> None:
    installer.conda(f"opensearch={VERSION}")


def run(run: Run) -> None:
    # It keeps its data and logs in its own folder.
    home = shutil.copytree(run.installed / "conda/libexec/opensearch", run.folder / "opensearch", copy_function=os.link)
    (home / "plugins").mkdir()
    server = run.start(home / "bin/opensearch", *(f"-E{name}={value}" for name, value in SETTINGS.items()))
    run.wait_for_page(PORT, "/_cluster/health?wait_for_status=green", server)

    fill()
    for name, search in SEARCHES.items():
        answer = ask("POST", "/orders/_search", {**search, "_source": False, "track_total_hits": True})
        require(answer["_shards"]["failed"] == 0 and answer["hits"]["total"]["value"], f"{name} gave {answer}")
        run.record(name, json.dumps([answer["hits"], answer.get("aggregations")], sort_keys=True))
    ask("POST", "/orders/_delete_by_query?refresh", {"query": {"term": {"town": "town-7"}}})
    run.record("after deleting", ask("GET", "/orders/_count")["count"])

    (node,) = ask("GET", "/_nodes/stats/jvm")["nodes"].values()
    memory = node["jvm"]["mem"]
    require(0 < memory["heap_used_in_bytes"] <= memory["heap_max_in_bytes"] <= 1 << 30, f"the heap is {memory}")
    run.record("pools", sorted(memory["pools"]))
    require("Hot threads" in request(PORT, "/_nodes/hot_threads?interval=50ms").text, "there are no hot threads")
    inspect(run, server, MARKS)
    run.kill(server.pid)
    check_gc_log(home / "logs/gc.log")


def fill() -> None:
    mappings = {"properties": {name: {"type": kind} for name, kind in FIELDS.items()}}
    ask("PUT", "/orders", {"settings": {"number_of_replicas": 0}, "mappings": mappings})
    dice = random.Random(1)
    for batch in range(BATCHES):
        numbers = range(batch * BATCH_SIZE, (batch + 1) * BATCH_SIZE)
        lines = (json.dumps(line) for number in numbers for line in ({"index": {"_id": number}}, order(number, dice)))
        answer = request(PORT, "/orders/_bulk?filter_path=errors", "POST", "\n".join(lines) + "\n")
        require(answer.text == '{"errors":false}', f"indexing gave {answer}")
    ask("POST", "/orders/_flush")
    ask("POST", "/orders/_forcemerge?max_num_segments=1")
    ask("POST", "/orders/_refresh")


def order(number: int, dice: random.Random) -> dict[str, object]:
    return {
        "number": number,
        "town": f"town-{dice.randrange(50)}",
        "cents": dice.randrange(100_000),
        "placed": 1_700_000_000_000 + dice.randrange(30_000_000_000),
        "note": " ".join(f"w{int(5000 ** dice.random())}" for _ in range(30)),
        "place": [dice.randrange(-180, 180), dice.randrange(-80, 80)],
    }


def ask(method: str, path: str, body: object = None) -> Any:
    response = request(PORT, path, method, None if body is None else json.dumps(body))
    require(response.status == 200, f"{path} gave {response}")
    return json.loads(response.text)


PROGRAM = Program(
    title=f"OpenSearch {VERSION}",
    work=f"Indexes {BATCHES * BATCH_SIZE:,} documents, merges, searches and aggregates",
    releases=(25, 21),
    install=install,
    run=run,
)
