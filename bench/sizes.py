#!/usr/bin/env python3
"""Time and peak memory of every command at a small size, a usual size and ten times that.

Growth compares the last two sizes: 10 is in proportion to the job, and more is marked. The inputs are generated, and
the same in every run. Training takes a few steps only, to show what surrounds them.
"""

import argparse
import gzip
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LETTER_OF_BYTE = b"ACGT" * 64
READS_IN_SMALL_SAMPLE = 20
OUT_OF_PROPORTION = 13


@dataclass(frozen=True)
class Case:
    """A word of `command` in braces names a method of Inputs, which makes the arguments for a size."""

    unit: str
    small: int
    usual: int
    command: str

    def title(self) -> str:
        return re.sub(r" (-[mot] )?\S*[{@]\S*", "", self.command)


# A word that starts with @ is an output.
CASES = [
    Case("reads of 150", 1, 20_000, "pcvr classify {short_reads}"),
    Case("records of 1,500", 1, 10_000, "pcvr classify {fragments}"),
    Case("bases in a contig", 1_000, 25_000_000, "pcvr classify {contig}"),
    Case("bases in a contig", 1_000, 5_000_000, "pcvr classify {contig} --windows @tsv --split @bins --html @html"),
    Case("taxa", 100, 10_000, "pcvr classify {thousand_fragments} -m {pcvr_of_taxa}"),
    Case("taxa", 100, 10_000, "pcvr info {pcvr_of_taxa} --taxa"),
    Case("records", 1, 5_000, "pcvr embed {fragments}"),
    Case("records", 30, 500, "pcvr embed {fragments} --html @html"),
    Case("records", 1, 5_000, "pcvr evaluate {genomes} --html @html"),
    Case("references", 100, 3_000, "pcvr retrieve {thousand_fragments} --reference {genomes}"),
    Case("records", 1, 100, "pcvr image {fragments} -o @images"),
    Case("records", 100, 5_000, "pcvr train {genomes} --steps 2 -o @model"),
    Case("taxa", 100, 10_000, "pcvr train {genomes_of_taxa} --steps 2 --batch-size 16 -o @model"),
    Case("taxa", 100, 1_000, "pcvr train {genomes_in_threes} --steps 200 --batch-size 4 -o @model"),
    Case("records", 100, 5_000, "pcvr pretrain {fragments} --steps 2 --batch-size 16 -o @model"),
    Case("reads in a sample", 1, 10_000, "setbert classify {sample}"),
    Case("small samples", 1, 1_000, "setbert classify {samples} --counts @tsv --html @html"),
    Case("samples of a table", 1, 1_000, "setbert classify {table}"),
    Case("taxa", 100, 10_000, "setbert classify {thousand_reads} -m {setbert_of_taxa}"),
    Case("taxa", 100, 10_000, "setbert info {setbert_of_taxa} --taxa"),
    Case("reads in a sample", 1, 3_000, "setbert embed {sample} --layer read"),
    Case("small samples", 3, 1_000, "setbert embed {samples} --html @html"),
    Case("small samples", 3, 500, "setbert embed {samples} --distances @tsv --mds @mds"),
    Case("reads", 10, 3_000, "setbert evaluate {amplicons}"),
    Case("small samples", 10, 300, "setbert fit {samples} {metadata} --folds 0 -o @model"),
    Case("small samples", 1, 1_000, "setbert predict {samples} -m {predictor}"),
    Case("small samples", 1, 100, "setbert explain {samples} -m {predictor} --summary @tsv"),
    Case("reads in a sample", 1, 10_000, "setbert explain {sample} -m {predictor} --per-read @tsv"),
    Case("taxa", 100, 10_000, "setbert synthesize {amplicons_of_taxa} --samples 20 -o @samples"),
    Case("taxa", 100, 10_000, "setbert train {amplicons_of_taxa} --steps 4 --batch-size 2 -o @model"),
    Case("taxa", 100, 2_000, "setbert train {amplicons_in_threes} --steps 140 --batch-size 1 -o @model"),
    Case("records", 100, 10_000, "setbert pretrain {amplicons} --steps 2 --batch-size 2 --reads 100 -o @model"),
    Case("records", 100, 10_000, "setbert pretrain-reads {sample} --steps 2 --batch-size 16 -o @model"),
]


def random_bases(rng: random.Random, length: int) -> str:
    return rng.randbytes(length).translate(LETTER_OF_BYTE).decode()


def mutate(bases: str, rng: random.Random, changes: int) -> str:
    letters = list(bases)
    for _ in range(changes):
        letters[rng.randrange(len(letters))] = rng.choice("ACGT")
    return "".join(letters)


def lineage(genus: int) -> str:
    return f"d__D{genus % 2}; p__P{genus % 50}; f__F{genus % 50}_{genus // 500}; g__G{genus}"


class Inputs:
    """Each public method takes a size, and returns arguments. A file is written once, and never held in memory."""

    def __init__(self, folder: Path, programs: Path) -> None:
        self._folder = folder
        self._programs = programs
        with gzip.open(ROOT / "examples/data/sam1F.fasta.gz", "rt") as reads:
            self._real_reads = [line.strip()[:150] for line in reads if not line.startswith(">")]

    def _file(self, name: str, lines: Iterable[str]) -> str:
        path = self._folder / name
        if not path.exists():
            with path.open("w") as file:
                file.writelines(line + "\n" for line in lines)
        return str(path)

    def _fasta(self, name: str, count: int, bases: Callable[[int, random.Random], str]) -> str:
        rng = random.Random(name)
        return self._file(f"{name}-{count}.fasta", (f">r{record}\n{bases(record, rng)}" for record in range(count)))

    def _labels(self, records: int, genera: int) -> list[str]:
        rows = (f"r{record}\t{lineage(record % genera)}" for record in range(records))
        return ["--taxonomy", self._file(f"labels-{records}-{genera}.tsv", rows)]

    def _model(self, name: str, program: str, *arguments: str) -> list[str]:
        path = self._folder / f"{name}.safetensors"
        if not path.exists():
            measure([str(self._programs / program), *arguments, "-o", str(path)])
        return [str(path)]

    def _read(self, _record: int, rng: random.Random) -> str:
        return mutate(rng.choice(self._real_reads), rng, 3)

    def _reference(self, records: int, genera: int) -> list[str]:
        def bases(record: int, rng: random.Random) -> str:
            genus = record % genera
            return mutate(mutate(self._real_reads[genus % len(self._real_reads)], random.Random(genus), 8), rng, 2)

        return [self._fasta(f"reference-{genera}", records, bases), *self._labels(records, genera)]

    def short_reads(self, count: int) -> list[str]:
        return [self._fasta("short", count, lambda _, rng: random_bases(rng, 150))]

    def fragments(self, count: int) -> list[str]:
        return [self._fasta("fragments", count, lambda _, rng: random_bases(rng, 1500))]

    def thousand_fragments(self, _size: int) -> list[str]:
        return self.fragments(1000)

    def contig(self, bases: int) -> list[str]:
        def lines() -> Iterator[str]:
            rng = random.Random(0)
            yield ">contig"
            yield from (random_bases(rng, 1000) for _ in range(bases // 1000))

        return [self._file(f"contig-{bases}.fasta", lines())]

    def genomes(self, records: int) -> list[str]:
        return self.fragments(records) + self._labels(records, 50)

    def genomes_of_taxa(self, genera: int) -> list[str]:
        return self.fragments(genera) + self._labels(genera, genera)

    def genomes_in_threes(self, genera: int) -> list[str]:
        """Enough records of each genus to hold some out, and calibrate."""
        return self.fragments(3 * genera) + self._labels(3 * genera, genera)

    def pcvr_of_taxa(self, genera: int) -> list[str]:
        return self._model(f"pcvr-{genera}", "pcvr", "train", *self.genomes_of_taxa(genera), "--steps", "0")

    def sample(self, reads: int) -> list[str]:
        """Nearly every read is distinct."""
        return [self._fasta("sample", reads, self._read)]

    def thousand_reads(self, _size: int) -> list[str]:
        return self.sample(1000)

    def samples(self, count: int) -> list[str]:
        rows = (f"s{i}\t{self._fasta(f's{i}', READS_IN_SMALL_SAMPLE, self._read)}" for i in range(count))
        return ["--manifest", self._file(f"manifest-{count}.tsv", ["sample-id\tabsolute-filepath", *rows])]

    def table(self, samples: int) -> list[str]:
        features = 1000
        rng = random.Random(0)

        def lines() -> Iterator[str]:
            yield "\t".join(["#OTU ID", *(f"s{i}" for i in range(samples))])
            for feature in range(features):
                cells = rng.choices(["0", "7"], [features, READS_IN_SMALL_SAMPLE], k=samples)
                yield "\t".join([f"r{feature}", *cells])

        return ["--table", self._file(f"table-{samples}.tsv", lines()), "--sequences", *self.sample(features)]

    def metadata(self, samples: int) -> list[str]:
        rows = (f"s{i}\tsite{i % 3}" for i in range(samples))
        return ["--metadata", self._file(f"metadata-{samples}.tsv", ["sample-id\tsite", *rows]), "--column", "site"]

    def predictor(self, _size: int) -> list[str]:
        study = self.samples(12) + self.metadata(12)
        return self._model("predictor", "setbert", "fit", *study, "--folds", "0", "--steps", "2")

    def amplicons(self, records: int) -> list[str]:
        return self._reference(records, 50)

    def amplicons_of_taxa(self, genera: int) -> list[str]:
        return self._reference(genera, genera)

    def amplicons_in_threes(self, genera: int) -> list[str]:
        return self._reference(3 * genera, genera)

    def setbert_of_taxa(self, genera: int) -> list[str]:
        return self._model(f"setbert-{genera}", "setbert", "train", *self.amplicons_of_taxa(genera), "--steps", "0")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            raise ChildProcessError(f"status {process.returncode} of {' '.join(command)}: {errors.read().strip()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def run(case: Case, size: int, inputs: Inputs, programs: Path) -> Cost:
    program, *words = case.command.split()
    with tempfile.TemporaryDirectory() as outputs:
        command = [str(programs / program)]
        for word in words:
            if word.startswith("{"):
                command += getattr(inputs, word.strip("{}"))(size)
            else:
                command.append(f"{outputs}/out.{word[1:]}" if word.startswith("@") else word)
        return measure(command)


def report(case: Case, inputs: Inputs, options: argparse.Namespace) -> str:
    sizes = [case.small, case.usual, 10 * case.usual]
    costs = [run(case, size, inputs, options.bin) for size in sizes[:2]]
    times = [cost.cpu_seconds if options.cpu_time else cost.seconds for cost in costs]
    if times[1] + 9 * (times[1] - times[0]) <= options.limit:
        costs.append(run(case, sizes[2], inputs, options.bin))
        times.append(costs[2].cpu_seconds if options.cpu_time else costs[2].seconds)
    cells = [f"{sizes[i]:>11,} {times[i]:7.3f} s {cost.megabytes:5.0f} MB" for i, cost in enumerate(costs)]
    if len(costs) < len(sizes):
        cells.append(f"{sizes[2]:>11,} would pass --limit")
    else:
        growths = times[2] / times[1], costs[2].megabytes / costs[1].megabytes
        cells.append(f"{growths[0]:5.1f} {growths[1]:5.1f}{' !' if max(growths) > OUT_OF_PROPORTION else ''}")
    return " |".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help='only cases whose command matches one, such as "setbert.*taxa"')
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="the folder of the programs")
    parser.add_argument("--keep", type=Path, help="keep the inputs in this folder, and use those that it has")
    parser.add_argument("--limit", type=float, default=30, help="skip a large size that should take more seconds")
    parser.add_argument("--cpu-time", action="store_true", help="give the time of all threads, for a busy machine")
    parser.add_argument("--memory", type=float, default=8, help="the most gigabytes that a command gets")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (int(options.memory * 1e9),) * 2)
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        inputs = Inputs(folder, options.bin)
        print(f"{'':21}{'small':>30} |{'usual':>30} |{'large':>30} |growth of time, memory")
        for case in CASES:
            if options.patterns and not any(re.search(pattern, case.command) for pattern in options.patterns):
                continue
            print(case.title(), flush=True)
            try:
                print(f"  {case.unit:18} {report(case, inputs, options)}", flush=True)
            except ChildProcessError as error:
                print(f"  {error}", flush=True)
                failed = True
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
