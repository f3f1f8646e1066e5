"""`paleotype serve` under load, beside `paleotype classify` on the same scans.

    python benchmarks/service.py SCANS [--clients 20] [--seconds 60] [-m MODEL] [--workers N]

SCANS is a folder with JPEGs, of which up to 50 are used. Each client sends them one after another, over
loopback. Fails on any error, if memory grows by a tenth from the second quarter of the time to the last, or
below 80% of the command's pages a second. The command reads as many pages as the service did.
"""

import argparse
import http.client
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import psutil

PALEOTYPE = [sys.executable, "-m", "paleotype"]
MOST_SCANS = 50
LEAST_SPEED, MOST_MEMORY_GROWTH = 0.8, 1.1


def client(port: int, bodies: list[bytes], until: float) -> int:
    """Send scans until the time is up, and return how many. Any error is raised."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    for sent, body in enumerate(cycle(bodies)):
        if time.perf_counter() > until:
            return sent
        connection.request("POST", "/classify", body)
        response = connection.getresponse()
        answer = json.load(response)
        if response.status != 200 or answer[0]["status"] == "unreadable":
            raise RuntimeError(answer)
    return 0


def serve(
    scans: list[Path], clients: int, seconds: float, options: list[str]
) -> tuple[int, float, list[int]]:
    """Return the pages answered, the seconds taken, and the service's memory over time."""
    bodies, memory = [scan.read_bytes() for scan in scans], []
    server = psutil.Popen([*PALEOTYPE, "serve", "--port=0", *options], stderr=subprocess.PIPE, text=True)
    try:
        if not (port := re.search(r":(\d+)/", said := server.stderr.readline())):
            sys.exit(said)
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as threads:
            turns = (bodies[number:] + bodies[:number] for number in range(clients))
            counts = [threads.submit(client, int(port[1]), turn, started + seconds) for turn in turns]
            while time.perf_counter() < started + seconds:
                memory.append(sum(each.memory_info().rss for each in [server, *server.children(True)]))
                time.sleep(seconds / 100)
        own, *workers = (sum(each.cpu_times()[:2]) for each in [server, *server.children(True)])
        print(f"HTTP took {own / (own + sum(workers)):.0%} of the service's processor time")
        return sum(count.result() for count in counts), time.perf_counter() - started, memory
    finally:
        server.terminate()
        server.wait()


def classify(scans: list[Path], pages: int, options: list[str]) -> float:
    """Return the seconds that the command takes for so many pages."""
    with tempfile.TemporaryDirectory() as folder:
        copies = [Path(shutil.copy(scan, Path(folder, f".{number}"))) for number, scan in enumerate(scans)]
        for number, copy in enumerate(islice(cycle(copies), pages)):
            Path(folder, f"{number:07}.jpg").hardlink_to(copy)
        started = time.perf_counter()
        subprocess.run([*PALEOTYPE, "classify", folder, *options], capture_output=True, check=True)
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scans", type=Path)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("-m", "--model")
    parser.add_argument("--workers")
    given = parser.parse_args()
    options = [f"--{name}={value}" for name in ("model", "workers") if (value := getattr(given, name))]
    if not (found := sorted(given.scans.rglob("*.jpg"))):
        sys.exit(f"{given.scans} holds no JPEG")
    scans = found[:: -(-len(found) // MOST_SCANS)]
    pages, seconds, memory = serve(scans, given.clients, given.seconds, options)
    quarter = len(memory) // 4
    early, late = max(memory[quarter : 2 * quarter]), max(memory[-quarter:])
    print(
        f"service  {pages / seconds:5.1f} pages/s, no error, {early / 1e6:.0f} then {late / 1e6:.0f} MB",
        flush=True,
    )
    command_seconds = classify(scans, pages, options)
    print(f"command  {pages / command_seconds:5.1f} pages/s; service: {command_seconds / seconds:.0%}")
    sys.exit(command_seconds / seconds < LEAST_SPEED or late > MOST_MEMORY_GROWTH * early)


if __name__ == "__main__":
    main()
