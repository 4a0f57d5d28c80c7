"""The rows of the table: what dnavit runs, against whom, and the goal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import inputs
import workloads
from contenders import (
    BenchError,
    Command,
    Contender,
    Peaks,
    Peer,
    Training,
    WholeProcess,
    WithoutStartUp,
    run,
    start_worker,
)
from rows import Race, Row, agreement_row, memory_row, start_row
from workloads import FRAGMENT_BASES, SETBERT_GENERA, THREADS, VIT_GENERA, WORKLOADS, Workload

PRECISIONS = ("f32", "bf16", "int8")  # from the highest
TORCH_PEERS = ("torch-f32", "torch-bf16", "torch-int8")
EXPORTED_PEERS = ("onnxruntime-f32", "onnxruntime-int8", "openvino-f32", "openvino-bf16", "openvino-int8")
OPTIONAL_PEERS = ("torch.compile-f32", "torch.compile-bf16", "torch.lean-f32", "torch.lean-bf16")

# For each workload, its title and the goal at each of dnavit's precisions.
GOALS = {
    "tiny-classify": ("ViT-Tiny classify", {"bf16": 1.6, "int8": 2.0}),
    "base-classify": ("ViT-Base classify", {"bf16": 1.2, "int8": 1.5}),
    "tiny-train": ("train ViT-Tiny", {"bf16": 2.0}),
    "base-train": ("train ViT-Base", {"bf16": 1.3}),
    "base-pretrain": ("pre-train ViT-Base", {"bf16": 1.4}),
    "paper-classify": ("SetBERT `paper` classify", {"bf16": 2.5}),
    "paper-train": ("train SetBERT `paper`", {"bf16": 2.5}),
    "released-classify": ("SetBERT `released` classify", {"int8": 2.5}),
}
MEMORY_ROWS = ("base-train", "paper-train")


@dataclass
class Bench:
    build: Path
    folder: Path  # for inputs and models
    rounds: int
    f32_only: bool  # every workload runs in f32, and need only match PyTorch
    peers: Sequence[str] = ()  # instead of each workload's usual ones
    peaks: Peaks = field(init=False)

    def __post_init__(self) -> None:
        self.peaks = Peaks(self.build / "bench/peak_bench")
        self.peaks.take_turn()
        self.f32_only |= "bf16" not in self.peaks.best

    def command(self, program: str, *arguments: object) -> Command:
        return [self.build / "bin" / program, *arguments, "--threads", THREADS]

    def genera(self, program: str) -> int:
        """Of the built-in model."""
        return len(run([self.build / "bin" / program, "info", "--taxa"]).splitlines())

    def alternate(self, races: Sequence[Race]) -> None:
        """Every contender takes a turn in each round, but for the peers that are too far behind to matter."""
        for _ in range(self.rounds):
            self.peaks.take_turn()
            for contender in dict.fromkeys(one for race in races for one in race.contenders()):
                contender.take_turn()


def expect_named(table: Path, least: int) -> None:
    """A record that a program refuses costs it nothing, so a rate only counts if the records were named."""
    taxa = [line.split("\t")[1] for line in table.read_text().splitlines()[1:]]
    if (named := len(taxa) - taxa.count("Unassigned")) < least:
        raise BenchError(f"{table} names {named} records, not {least}")


def training_command(bench: Bench, work: Workload, steps: int) -> Command:
    """It writes model.safetensors."""
    genera = SETBERT_GENERA if work.is_setbert else VIT_GENERA
    sequences = inputs.amplicons(genera) if work.is_setbert else inputs.random_sequences(genera, FRAGMENT_BASES)
    arguments = [inputs.write_fasta(bench.folder / "training.fasta", sequences), "--preset", work.preset]
    arguments += ["--steps", steps, "-o", bench.folder / "model.safetensors"]
    if work.task == "pretrain":
        return bench.command("pcvr", "pretrain", *arguments, "--batch-size", work.items)
    arguments += ["--taxonomy", inputs.write_taxonomy(bench.folder / "training.tsv", genera, genera)]
    if not work.is_setbert:
        return bench.command("pcvr", "train", *arguments, "--no-calibration", "--batch-size", work.items)
    arguments += ["--no-calibration", "--context-share", 1, "--min-length", workloads.READ_BASES]
    arguments += ["--batch-size", work.samples, "--set-size", work.items // work.samples]
    return bench.command("setbert", "train", *arguments)


def classifiers(bench: Bench, work: Workload, precisions: Sequence[str]) -> list[Contender]:
    run(training_command(bench, work, steps=0))
    few, more = 8, work.items * work.jobs
    records = inputs.amplicons(few + more) if work.is_setbert else inputs.random_sequences(few + more, FRAGMENT_BASES)
    short = inputs.write_fasta(bench.folder / "short.fasta", records[:few])
    long = inputs.write_fasta(bench.folder / "long.fasta", records)
    options = ["-m", bench.folder / "model.safetensors", "-o", bench.folder / "calls.tsv", "--confidence", 0]
    command = partial(bench.command, "setbert" if work.is_setbert else "pcvr", "classify", *options, "--precision")
    return [WithoutStartUp(one, command(one, short), command(one, long), more) for one in precisions]


def peer_names(bench: Bench, name: str) -> Sequence[str]:
    work = WORKLOADS[name]
    exportable = work.task == "classify" and not work.is_setbert
    if bench.peers:
        able = [peer for peer in bench.peers if exportable or peer not in EXPORTED_PEERS]
        return [peer for peer in able if work.task == "classify" or not peer.endswith("int8")]
    if bench.f32_only:
        return ["torch-f32"]
    if work.task == "classify":
        return TORCH_PEERS + EXPORTED_PEERS if exportable else TORCH_PEERS
    return ["torch-bf16", "torch.lean-bf16"] if name in MEMORY_ROWS else ["torch-bf16"]


def model_rows(name: str, bench: Bench) -> Iterator[Row]:
    work, (title, goals) = WORKLOADS[name], GOALS[name]
    goals = {"f32": 1.0} if bench.f32_only else goals
    if work.task == "classify":
        ours = classifiers(bench, work, list(goals))
    else:
        command = training_command(bench, work, steps=work.jobs + 1)
        ours = [Training(precision, [*command, "--precision", precision], work.items) for precision in goals]

    with ExitStack() as workers:
        peers: list[Peer] = []
        for peer in peer_names(bench, name):
            if not peers or work.task != "classify":  # in training, each peer's memory is its own
                worker = workers.enter_context(start_worker(name, bench.folder))
            peers.append(Peer(peer, worker))
        races = []
        for one in ours:
            rivals = [peer for peer in peers if PRECISIONS.index(peer.precision) <= PRECISIONS.index(one.precision)]
            races.append(Race(f"{title}, {one.precision}", one, rivals, goals[one.precision], work.multiply_adds))
        bench.alternate(races)

    if work.task == "classify":
        expect_named(bench.folder / "calls.tsv", work.items * work.jobs)
    yield from (race.row(bench.peaks.best) for race in races)
    if name in MEMORY_ROWS and not bench.f32_only:
        yield memory_row(f"peak memory, {title}", races[0], most=0.5)


def pcvr_rows(bench: Bench) -> Iterator[Row]:
    count, database, calls = 50_000, bench.folder / "kraken", bench.folder / "calls.tsv"
    fragments, genera = bench.folder / "fragments.fasta.gz", bench.genera("pcvr")
    if not (database / "hash.k2d").exists():
        sequences = inputs.random_sequences(count, FRAGMENT_BASES)
        inputs.write_fasta(fragments, sequences)
        library = inputs.write_kraken_sources(database, sequences, genera)
        run(["kraken2-build", "--db", database, "--add-to-library", library, "--no-masking"])
        run(["kraken2-build", "--db", database, "--build", "--fast-build", "--threads", THREADS])

    ours = WholeProcess("dnavit", "int8", bench.command("pcvr", "classify", fragments, "-o", calls), count)
    command = ["kraken2", "--db", database, "--threads", THREADS, "--output", bench.folder / "kraken.tsv", fragments]
    kraken = WholeProcess("Kraken 2", "", command, count)
    race = Race("`pcvr classify`, whole process", ours, [kraken], 3, workloads.built_in_pcvr_multiply_adds(genera))
    bench.alternate([race])
    yield race.row(bench.peaks.best)


def setbert_rows(bench: Bench) -> Iterator[Row]:
    reads, genera = inputs.raw_reads(50_000), bench.genera("setbert")
    fastq, calls = inputs.write_fastq(bench.folder / "reads.fastq", reads), bench.folder / "calls.tsv"
    script, model = [sys.executable, Path(__file__).with_name("naive_bayes.py")], bench.folder / "bayes.joblib"
    if not model.exists():
        reference = inputs.write_fasta(bench.folder / "reference.fasta", inputs.amplicons(genera))
        run([*script, "fit", reference, inputs.write_taxonomy(bench.folder / "reference.tsv", genera, genera), model])

    ours = WholeProcess("dnavit", "bf16", bench.command("setbert", "classify", fastq, "-o", calls), len(reads))
    bayes = WholeProcess("naive Bayes", "", [*script, "classify", model, fastq], len(reads))
    multiply_adds = workloads.built_in_setbert_multiply_adds(genera) * len(set(reads)) / len(reads)
    race = Race("`setbert classify`, raw reads, whole process", ours, [bayes], 5, multiply_adds)
    bench.alternate([race])
    expect_named(calls, len(reads) * 9 // 10)
    yield race.row(bench.peaks.best)


def real_inputs(bench: Bench, count: int) -> Iterator[tuple[str, Path]]:
    yield "pcvr", inputs.write_fasta(bench.folder / "real.fasta", inputs.real_fragments(count))
    yield "setbert", inputs.write_fastq(bench.folder / "real.fastq", inputs.raw_reads(count))


def start_rows(bench: Bench) -> Iterator[Row]:
    for program, record in real_inputs(bench, 1):
        ours = WholeProcess("dnavit", "", bench.command(program, "classify", record), 1, repeats=5 * bench.rounds)
        ours.take_turn()
        yield start_row(f"start to first result, `{program}`", 1000 / ours.rate, most=50)


def agreement_rows(bench: Bench) -> Iterator[Row]:
    for program, records in real_inputs(bench, 10_000):
        tables = (run(bench.command(program, "classify", records, "--precision", one)) for one in ("f32", "int8"))
        exact, quantised = ([line.split("\t")[1] for line in table.splitlines()[1:]] for table in tables)
        same = sum(first == second for first, second in zip(exact, quantised, strict=True))
        yield agreement_row(f"int8 calls as f32 does, built-in `{program}` model", same / len(exact), least=0.99)


CONTESTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    **{name: partial(model_rows, name) for name in GOALS},
    "pcvr": pcvr_rows,
    "setbert": setbert_rows,
    "start": start_rows,
    "agreement": agreement_rows,
}
