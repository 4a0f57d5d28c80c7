"""Ways to time dnavit and its peers. A contender runs once a round, and keeps its best result."""

import json
import math
import os
import pty
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

from workloads import THREADS

Command = Sequence[object]


class BenchError(Exception):
    """A measurement failed, or would not mean what its row says."""


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def failure(command: Command, messages: str) -> BenchError:
    return BenchError(f"`{' '.join(words(command))}` failed: {messages.strip()[-600:]}")


def run(command: Command) -> str:
    """Gives the standard output."""
    done = subprocess.run(words(command), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise failure(command, done.stderr)
    return done.stdout


def seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


class Contender:
    def __init__(self, name: str, precision: str = "f32") -> None:
        self.name = name
        self.precision = precision
        self.rate = 0.0  # items a second
        self.megabytes = 0.0  # at the peak; only training measures it
        self.idle_megabytes = 0.0  # the part of that which a peer's imports take

    def take_turn(self) -> None:
        raise NotImplementedError


class WholeProcess(Contender):
    def __init__(self, name: str, precision: str, command: Command, items: int, repeats: int = 1) -> None:
        super().__init__(name, precision)
        self._command, self._items, self._repeats = command, items, repeats

    def take_turn(self) -> None:
        self.rate = max(self.rate, *(self._items / seconds(self._command) for _ in range(self._repeats)))


class WithoutStartUp(Contender):
    """`long` does `items` more than `short`. Each has its own best time, so a slow `short` cannot flatter the rate."""

    def __init__(self, precision: str, short: Command, long: Command, items: int) -> None:
        super().__init__("dnavit", precision)
        self._short, self._long, self._items = short, long, items
        self._short_seconds = self._long_seconds = math.inf

    def take_turn(self) -> None:
        self._short_seconds = min(self._short_seconds, seconds(self._short), seconds(self._short))
        self._long_seconds = min(self._long_seconds, seconds(self._long))
        self.rate = self._items / (self._long_seconds - self._short_seconds)


class Training(Contender):
    """Times the steps after the first by the progress bar, which a terminal gets up to four times a second."""

    def __init__(self, precision: str, command: Command, items_per_step: int) -> None:
        super().__init__("dnavit", precision)
        self._command, self._items = command, items_per_step

    def take_turn(self) -> None:
        screen, terminal = pty.openpty()
        text, shown_at = "", dict[int, float]()
        with NamedTemporaryFile("r") as kilobytes, open(screen, "rb", buffering=0) as output:
            command = ["/usr/bin/time", "--format=%M", f"--output={kilobytes.name}", *self._command]
            with subprocess.Popen(words(command), stderr=terminal) as process, suppress(OSError):
                os.close(terminal)
                while chunk := output.read(4096):  # Linux ends a terminal's output with an error
                    text += chunk.decode(errors="replace")
                    for step in re.findall(r"\] (\d+)/", text):
                        shown_at.setdefault(int(step), time.perf_counter())
            if process.returncode != 0:
                raise failure(self._command, text)
            self.megabytes = max(self.megabytes, int(kilobytes.read()) * 1024 / 1e6)
        if len(shown_at) < 2:
            raise failure(self._command, f"it showed too few steps to time: {text}")
        first, last = min(shown_at), max(shown_at)
        self.rate = max(self.rate, self._items * (last - first) / (shown_at[last] - shown_at[first]))


class Worker:
    """A running peer_worker.py."""

    def __init__(self, process: "subprocess.Popen[str]", log: IO[str]) -> None:
        self._process, self._log = process, log

    def measure(self, peer: str) -> dict[str, float]:
        assert self._process.stdin and self._process.stdout
        print(peer, file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        self._log.seek(0)
        raise failure([peer], self._log.read())


@contextmanager
def start_worker(workload: str, folder: Path) -> Iterator[Worker]:
    command, pipe = [sys.executable, Path(__file__).with_name("peer_worker.py"), workload, folder], subprocess.PIPE
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(words(command), stdin=pipe, stdout=pipe, stderr=log, text=True) as process,
    ):
        yield Worker(process, log)


class Peer(Contender):
    """`name` is RUNTIME-PRECISION."""

    def __init__(self, name: str, worker: Worker) -> None:
        super().__init__(name, name.split("-")[1])
        self._worker = worker

    def take_turn(self) -> None:
        answer = self._worker.measure(self.name)
        self.rate = max(self.rate, answer["rate"])
        self.megabytes, self.idle_megabytes = answer["megabytes"], answer["idle_megabytes"]


class Peaks:
    """The most multiply-adds a second that peak_bench has reached, for each precision that it has instructions for."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self.best: dict[str, float] = {}

    def take_turn(self) -> None:
        """The best of many short runs, as any disturbance only slows one down. The first turn has the most."""
        options = [f"--benchmark_filter=/threads:{THREADS}$", f"--benchmark_repetitions={5 if self.best else 30}"]
        for result in json.loads(run([self._program, "--benchmark_format=json", *options]))["benchmarks"]:
            if result["run_type"] == "iteration":
                precision = result["name"].split("/")[0].removeprefix("peak_")
                self.best[precision] = max(self.best.get(precision, 0), result["items_per_second"])
