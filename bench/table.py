"""Times dnavit and its peers in alternation, and prints a Markdown table. docs/performance.md gives the method."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import BenchError
from contests import CONTESTS, EXPORTED_PEERS, GOALS, OPTIONAL_PEERS, TORCH_PEERS, Bench
from rows import HEADER
from workloads import THREADS

PEERS = (*TORCH_PEERS, *OPTIONAL_PEERS, *EXPORTED_PEERS)
HELD_TO_AVX2 = {"DNNL_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    names = [*CONTESTS, "library"]
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(names)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender (default: 3)")
    parser.add_argument("--peer", action="append", choices=PEERS, default=[], help="instead of the usual ones")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the peers' models here, for the next run")
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR", help="set by ./dev")
    variant = parser.add_mutually_exclusive_group()
    variant.add_argument("--avx2", action="store_true", help="the portable build and PyTorch, in f32 with AVX2")
    variant.add_argument("--eigen", action="store_true", help="the build without oneDNN and PyTorch, in f32")
    options, rest = parser.parse_known_intermixed_args()

    options.library = [word for word in rest if word.startswith("--benchmark_")]
    if unknown := [word for word in [*options.rows, *rest] if word not in [*names, *options.library]]:
        parser.error(f"{unknown[0]} is neither an option nor one of {', '.join(names)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.f32_only = options.avx2 or options.eigen
    if options.f32_only and "library" in options.rows:
        parser.error("library goes with neither --avx2 nor --eigen")
    options.rows = options.rows or ([*GOALS] + ["agreement"] * options.avx2 if options.f32_only else names)
    return options


def print_table(bench: Bench, contests: list[str]) -> bool:
    """Says whether every row could be measured. One that cannot does not stop the others."""
    print(HEADER, flush=True)
    notes, measured = [], True
    for name in contests:
        try:
            for row in CONTESTS[name](bench):
                print(row, flush=True)
                notes += [f"- {row.work}: {row.note}"] if row.note else []
        except (BenchError, OSError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            measured = False
    if peaks := ", ".join(f"{precision} {rate / 1e9:,.0f}" for precision, rate in bench.peaks.best.items()):
        notes.append(f"- The peaks of {THREADS} threads, in billions of multiply-adds a second: {peaks}")
    print("", *notes, "", sep="\n", flush=True)
    return measured


def main() -> int:
    options = parse_options()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    if options.avx2:
        os.environ.update(HELD_TO_AVX2)

    succeeded = True
    if contests := [name for name in options.rows if name in CONTESTS]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            succeeded = print_table(
                Bench(options.build, folder, options.rounds, options.f32_only, options.peer), contests
            )
    if "library" in options.rows:
        suite = [options.build / "bench/library_bench", "--benchmark_min_time=0.1", *options.library]
        succeeded &= subprocess.run(suite, check=False).returncode == 0
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
