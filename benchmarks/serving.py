"""A load test of `fewglot serve` on loopback: one and sixteen clients send single sentences.

Every response is compared with the command's output for the whole file. The clients run on the same
machine. For the ratio, the two loads alternate, so that a drift in speed affects both. Memory is
read from /proc, so this needs Linux.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from itertools import chain, cycle, repeat
from pathlib import Path
from statistics import median
from typing import NamedTuple

from common import run_fewglot
from speed.setup import read_first_lines

from fewglot.api.models import read_model_kind
from fewglot.formats.text import write_lines

CLIENT_COUNT = 16
ROUND_COUNT, ROUND_SECONDS = 10, 2


class LoadResult(NamedTuple):
    """Requests per second, the median latency, and the number of unexpected responses."""

    throughput: float
    latency_seconds: float
    mismatch_count: int

    def __str__(self) -> str:
        speed = f"{self.throughput:.0f} a second, {1e3 * self.latency_seconds:.1f} ms each"
        return f"{speed}, {self.mismatch_count} differ"


def build_cases(model: str, file: Path) -> tuple[str, str, list[tuple[dict, str]]]:
    """Return the route, the response field, and each request with the command's output for it."""
    if read_model_kind(model) == "translator":
        lines = read_first_lines("multi30k/task2.en.xz", 5_000)
        write_lines(file, (f"{line}\n" for line in lines))
        run = run_fewglot("translate", model, file, "--from", "en", "--to", "de")
        outputs = run.output.splitlines()
        requests = [{"q": line, "source": "en", "target": "de"} for line in lines]
        return "/translate", "translatedText", list(zip(requests, outputs, strict=True))
    write_lines(file, (f"{line}\n" for line in read_first_lines("multi30k/task2.en.xz", 1_000)))
    trees = re.findall(
        r".+?\n\n", run_fewglot("parse", model, file, "--lang", "en").output, re.DOTALL
    )
    unparsed = (re.sub(r"(?m)^((?:.*?\t){6}).*?\t.*?\t", r"\1_\t_\t", tree) for tree in trees)
    requests = [{"q": text, "language": "en"} for text in unparsed]
    return "/parse", "conllu", list(zip(requests, trees, strict=True))


def run_client(
    port: int, route: str, field: str, cases: list, seconds: float
) -> list[tuple[float, bool]]:
    """Send `cases` repeatedly for `seconds`.

    Return each latency, and whether the output matched.
    """
    connection, results = HTTPConnection("127.0.0.1", port), []
    deadline = time.perf_counter() + seconds
    for fields, expected in cycle(cases):
        if (start := time.perf_counter()) > deadline:
            break
        connection.request("POST", route, json.dumps(fields), {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = json.load(response)
        assert response.status == 200, body
        results.append((time.perf_counter() - start, body[field] == expected))
    return results


def run_load(
    port: int, route: str, field: str, cases: list, client_count: int, seconds: float
) -> LoadResult:
    """Run `client_count` concurrent clients for `seconds`, each on its own shard of `cases`."""
    start = time.perf_counter()
    with ThreadPoolExecutor(client_count) as pool:
        client_results = pool.map(
            lambda i: run_client(port, route, field, cases[i::client_count], seconds),
            range(client_count),
        )
        latencies, matches = zip(*chain(*client_results), strict=True)
    return LoadResult(
        len(latencies) / (time.perf_counter() - start), median(latencies), matches.count(False)
    )


def measure_memory_after(seconds: float, process_id: int) -> int:
    """Wait for `seconds`, then return the resident memory of `process_id` in megabytes."""
    time.sleep(seconds)
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an English-German translator, or a parser")
    parser.add_argument("--seconds", type=float, default=60, help="of the sustained load")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        workload = build_cases(options.model, Path(directory) / "input")
    command = [sys.executable, "-m", "fewglot", "serve", options.model, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as server,
        ThreadPoolExecutor(1) as monitor,
    ):
        try:
            port = int(server.stdout.readline().rpartition(b":")[2])
            run_clients = partial(run_load, port, *workload)
            run_clients(1, 1)
            memory = monitor.map(
                measure_memory_after, [options.seconds / 4] * 4, repeat(server.pid)
            )
            sustained = run_clients(CLIENT_COUNT, options.seconds)
            print(f"{CLIENT_COUNT} clients, sustained: {sustained}; MB:", *memory)
            rounds = [
                (run_clients(1, ROUND_SECONDS), run_clients(CLIENT_COUNT, ROUND_SECONDS))
                for _ in range(ROUND_COUNT)
            ]
        finally:
            server.terminate()
    for client_count, results in zip((1, CLIENT_COUNT), zip(*rounds, strict=True), strict=True):
        throughputs, latencies, mismatch_counts = zip(*results, strict=True)
        summary = LoadResult(median(throughputs), median(latencies), sum(mismatch_counts))
        print(f"{client_count} clients, alternating: {summary}")
    ratios = [concurrent.throughput / single.throughput for single, concurrent in rounds]
    print(f"Ratio: {median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
