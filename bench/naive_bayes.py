"""QIIME 2's naive Bayes classifier of reads, in scikit-learn: hashed 7-mers and a uniform prior.

    python bench/naive_bayes.py fit REFERENCE.fasta TAXONOMY.tsv MODEL
    python bench/naive_bayes.py classify MODEL READS.fastq > calls.tsv

It is spared what QIIME 2 adds: it scores each distinct read once, on one strand, and maps its weights from the file.
"""

import multiprocessing
import sys
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

from workloads import THREADS

CONFIDENCE = 0.7
BATCH = 500
SEVEN_MERS = HashingVectorizer(analyzer="char_wb", ngram_range=(7, 7), n_features=8192, alternate_sign=False)


def fit(reference: str, taxonomy: str, model: str) -> None:
    lineages = dict(line.split("\t") for line in Path(taxonomy).read_text().splitlines())
    lines = Path(reference).read_text().splitlines()
    bayes = MultinomialNB(alpha=0.001, fit_prior=False)
    bayes.fit(SEVEN_MERS.transform(lines[1::2]), [lineages[title[1:]] for title in lines[::2]])
    del bayes.feature_count_
    bayes.feature_log_prob_ = np.asfortranarray(bayes.feature_log_prob_)  # else every batch copies it

    # Classes are sorted, so those under one taxon are a range: [class, rank] to its first, and one past its last.
    paths = [name.split("; ") for name in bayes.classes_]
    ranks = [np.array(["; ".join(path[: rank + 1]) + "; " for path in paths]) for rank in range(len(paths[0]))]
    ranges = [np.stack([np.searchsorted(rank, rank, side) for rank in ranks], 1) for side in ("left", "right")]
    joblib.dump((bayes, *ranges), model)


@cache
def load(model: str) -> tuple[MultinomialNB, np.ndarray, np.ndarray]:
    return joblib.load(model, mmap_mode="r")


def call(model: str, reads: list[str]) -> list[str]:
    """Each read's likeliest lineage, down to the last rank that is sure enough, and that rank's confidence."""
    bayes, firsts, ends = load(model)
    chances = bayes.predict_proba(SEVEN_MERS.transform(reads))
    best, below = chances.argmax(1), np.pad(chances.cumsum(1), ((0, 0), (1, 0)))
    confidences = np.take_along_axis(below, ends[best], 1) - np.take_along_axis(below, firsts[best], 1)
    calls = []
    for name, by_rank in zip(bayes.classes_[best], confidences, strict=True):
        depth = int((by_rank >= CONFIDENCE).sum())
        calls.append(f"{'; '.join(name.split('; ')[:depth]) or 'Unassigned'}\t{by_rank[max(depth - 1, 0)]:.4f}")
    return calls


def classify(model: str, fastq: str) -> None:
    lines = Path(fastq).read_text().splitlines()
    distinct = list(dict.fromkeys(lines[1::4]))
    load(model)
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:
        batches = pool.map(partial(call, model), [distinct[at : at + BATCH] for at in range(0, len(distinct), BATCH)])
    calls = dict(zip(distinct, (one for batch in batches for one in batch), strict=True))
    print("Feature ID\tTaxon\tConfidence")
    sys.stdout.writelines(f"{title[1:]}\t{calls[read]}\n" for title, read in zip(lines[::4], lines[1::4], strict=True))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fit", reference, taxonomy, model]:
            fit(reference, taxonomy, model)
        case ["classify", model, fastq]:
            classify(model, fastq)
        case _:
            sys.exit(__doc__)
