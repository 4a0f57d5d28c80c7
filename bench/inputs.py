"""The benchmarks' inputs. They are drawn from a fixed seed, and from the sample data where they must look real."""

import gzip
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from workloads import FRAGMENT_BASES, READ_BASES

SAMPLE_DATA = Path(__file__).resolve().parent.parent / "examples/data"
BYTES_TO_BASES = b"ACGT" * 64


def random_sequences(count: int, length: int) -> list[str]:
    draw = random.Random(0)
    return [draw.randbytes(length).translate(BYTES_TO_BASES).decode() for _ in range(count)]


def sample_sequences(name: str) -> list[str]:
    records = gzip.decompress((SAMPLE_DATA / name).read_bytes()).decode().split(">")[1:]
    return ["".join(record.splitlines()[1:]) for record in records]


def real_fragments(count: int) -> list[str]:
    """Windows of the sample contigs, at random places."""
    draw, contigs = random.Random(0), sample_sequences("contigs.fasta.gz")
    chosen = draw.choices(contigs, [len(contig) - FRAGMENT_BASES for contig in contigs], k=count)
    return [contig[draw.randrange(len(contig) - FRAGMENT_BASES) :][:FRAGMENT_BASES] for contig in chosen]


def mutated(sequence: str, chance: float, draw: random.Random) -> str:
    """Substitutes each base with about this chance."""
    bases, at = list(sequence), draw.expovariate(chance)
    while at < len(bases):
        bases[int(at)] = draw.choice("ACGT".replace(bases[int(at)], ""))
        at += draw.expovariate(chance)
    return "".join(bases)


def amplicons(count: int) -> list[str]:
    """Distinct 16S sequences of a read's length: the sample reads, with 3% of their bases changed."""
    draw, reads = random.Random(0), sample_sequences("sam1F.fasta.gz")
    found: dict[str, None] = {}
    while len(found) < count:
        found[mutated(draw.choice(reads)[:READ_BASES], 0.03, draw)] = None
    return list(found)


def raw_reads(count: int) -> list[str]:
    """A sample as a sequencer gives it: the sample reads with further errors, so that about half are distinct."""
    draw, reads = random.Random(1), sample_sequences("sam1F.fasta.gz") + sample_sequences("sam2F.fasta.gz")
    return [mutated(read[:READ_BASES], 0.006, draw) for read in draw.choices(reads, k=count)]


def write_text(path: Path, parts: Iterable[str]) -> Path:
    data = "".join(parts).encode()
    path.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
    return path


def write_fasta(path: Path, sequences: Sequence[str]) -> Path:
    return write_text(path, (f">s{index}\n{bases}\n" for index, bases in enumerate(sequences)))


def write_fastq(path: Path, reads: Sequence[str]) -> Path:
    return write_text(path, (f"@s{index}\n{bases}\n+\n{'I' * len(bases)}\n" for index, bases in enumerate(reads)))


def write_taxonomy(path: Path, records: int, genera: int) -> Path:
    """Lineages of three ranks for the records of `write_fasta`, which take turns among the genera."""

    def lineage(genus: int) -> str:
        return f"d__D{genus % 4}; p__P{genus % 44:02}; g__G{genus:05}"

    return write_text(path, (f"s{index}\t{lineage(index % genera)}\n" for index in range(records)))


def write_kraken_sources(folder: Path, sequences: Sequence[str], taxa: int) -> Path:
    """A taxonomy of so many taxa under the root, in a new database folder. Gives the library to add to it."""
    (folder / "taxonomy").mkdir(parents=True, exist_ok=True)
    every = range(1, taxa + 2)
    write_text(folder / "taxonomy/nodes.dmp", (f"{taxon}\t|\t1\t|\tno rank\t|\n" for taxon in every))
    write_text(
        folder / "taxonomy/names.dmp", (f"{taxon}\t|\tt{taxon}\t|\t\t|\tscientific name\t|\n" for taxon in every)
    )
    records = (f">s{index}|kraken:taxid|{2 + index % taxa}\n{bases}\n" for index, bases in enumerate(sequences))
    return write_text(folder / "sources.fasta", records)
