"""Each action is one call of setbert on the files of its artifacts. A parameter left out keeps setbert's default."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import qiime2
from q2_types.distance_matrix import LSMatFormat
from q2_types.feature_data import DNAFASTAFormat, TSVTaxonomyFormat
from q2_types.feature_table import BIOMV210Format
from skbio import OrdinationResults

from .formats import SetbertModelFormat, SetbertTableFormat

# QIIME 2 reads the annotations as view types, so none may be a union with None, and several results are a tuple.
# mypy: implicit-optional


def setbert(command: str, *arguments: object, **options: object) -> None:
    """An option that is True is a flag, and one that is None or False is left out."""
    words = ["setbert", command, *map(str, arguments)]
    for name, value in options.items():
        if value is not None and value is not False:
            words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    done = subprocess.run(words, stderr=subprocess.PIPE, text=True, check=False)
    sys.stderr.write(done.stderr)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip()[-2000:] or f"setbert ended with the status {done.returncode}")


def pretrain(
    reference_reads: DNAFASTAFormat,
    reference_taxonomy: TSVTaxonomyFormat,
    preset: str = None,
    primers: str = None,
    steps: int = None,
    seed: int = 0,
    threads: int = None,
) -> SetbertModelFormat:
    result = SetbertModelFormat()
    options = {"preset": preset, "primers": primers, "steps": steps, "seed": seed, "threads": threads}
    setbert("pretrain", reference_reads, taxonomy=reference_taxonomy, output=result, **options)
    return result


def train(
    reference_reads: DNAFASTAFormat,
    reference_taxonomy: TSVTaxonomyFormat,
    model: SetbertModelFormat = None,
    table: BIOMV210Format = None,
    reads: DNAFASTAFormat = None,
    preset: str = None,
    primers: str = None,
    steps: int = None,
    seed: int = 0,
    threads: int = None,
) -> SetbertModelFormat:
    result = SetbertModelFormat()
    inputs = {"taxonomy": reference_taxonomy, "init": model, "table": table, "sequences": reads}
    options = {"preset": preset, "primers": primers, "steps": steps, "seed": seed, "threads": threads}
    setbert("train", reference_reads, output=result, **inputs, **options)
    return result


def classify(
    table: BIOMV210Format,
    reads: DNAFASTAFormat,
    model: SetbertModelFormat = None,
    confidence: float = 0.7,
    context: bool = True,
    threads: int = None,
) -> TSVTaxonomyFormat:
    result = TSVTaxonomyFormat()
    options = {"confidence": confidence, "no_context": not context, "threads": threads}
    setbert("classify", table=table, sequences=reads, model=model, output=result, **options)
    return result


def fit(
    table: BIOMV210Format,
    reads: DNAFASTAFormat,
    metadata: qiime2.Metadata,
    column: str,
    model: SetbertModelFormat = None,
    group_by: str = None,
    folds: int = None,
    steps: int = None,
    seed: int = 0,
    threads: int = None,
) -> (SetbertModelFormat, SetbertTableFormat):  # type: ignore[syntax]
    result, predictions = SetbertModelFormat(), SetbertTableFormat()
    options = {"column": column, "group_by": group_by, "folds": folds, "steps": steps, "seed": seed, "threads": threads}
    with TemporaryDirectory() as folder:
        inputs = {"table": table, "sequences": reads, "model": model, "metadata": metadata.save(f"{folder}/metadata")}
        setbert("fit", output=result, predictions=predictions, **inputs, **options)
    return result, predictions


def predict(
    table: BIOMV210Format, reads: DNAFASTAFormat, model: SetbertModelFormat, threads: int = None
) -> SetbertTableFormat:
    result = SetbertTableFormat()
    setbert("predict", table=table, sequences=reads, model=model, threads=threads, output=result)
    return result


def embed(
    table: BIOMV210Format,
    reads: DNAFASTAFormat,
    model: SetbertModelFormat = None,
    metric: str = "euclidean",
    dimensions: int = 3,
    threads: int = None,
) -> (SetbertTableFormat, LSMatFormat, OrdinationResults):  # type: ignore[syntax]
    vectors, distances = SetbertTableFormat(), LSMatFormat()
    options = {"model": model, "metric": metric, "dimensions": dimensions, "threads": threads}
    with TemporaryDirectory() as folder:
        mds = Path(folder, "mds.qza")
        setbert("embed", table=table, sequences=reads, output=vectors, distances=distances, mds=mds, **options)
        return vectors, distances, qiime2.Artifact.load(mds).view(OrdinationResults)


def explain(
    table: BIOMV210Format,
    reads: DNAFASTAFormat,
    model: SetbertModelFormat,
    taxonomy: TSVTaxonomyFormat = None,
    rank: str = "genus",
    threads: int = None,
) -> SetbertTableFormat:
    result = SetbertTableFormat()
    options = {"taxonomy": taxonomy, "rank": rank, "threads": threads}
    setbert("explain", table=table, sequences=reads, model=model, output=result, **options)
    return result
