"""The programs' outputs, read by the real tools that they are for. `./dev consumers` installs those and runs this."""

import csv
import gzip
import json
import os
import subprocess
import sys
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

import biom
import numpy as np
import pandas as pd
import pytest
import qiime2
from skbio import DistanceMatrix, OrdinationResults

DATA = Path(__file__).resolve().parents[2] / "examples/data"
SAMPLES = [DATA / "sam1F.fasta.gz", DATA / "sam2F.fasta.gz"]


def run(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def qiime(*words):
    """Debian's script, under the Python that has the plugin."""
    return run(sys.executable, "/usr/bin/qiime", *words)


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module", autouse=True)
def outputs(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("outputs"))
    for program, inputs in (("pcvr", [DATA / "contigs.fasta.gz"]), ("setbert", SAMPLES)):
        folders = [
            word for option in ("--kraken-report", "--kraken-output", "--krona") for word in (option, program + "/")
        ]
        run(program, "classify", *inputs, "-o", f"{program}.tsv", *folders)
        run(program, "info", "--taxdump", f"{program}-taxdump")


@pytest.fixture(scope="module")
def study(outputs):
    """Twelve samples as QIIME 2's artifacts: each real sample's reads, dealt into six. The second loses a phylum."""
    counts = {}
    for number, path in enumerate(SAMPLES):
        reads = gzip.decompress(path.read_bytes()).decode().splitlines()[1::2]
        reads = [read for read in reads if number == 0 or not read.startswith("TACGGAGG")]
        counts |= {f"{number}{part}": Counter(reads[part::6]) for part in range(6)}
    frame = pd.DataFrame(counts).fillna(0)
    Path("reads.fasta").write_text("".join(f">f{i}\n{bases}\n" for i, bases in enumerate(frame.index)))
    table = biom.Table(frame.values, [f"f{i}" for i in range(len(frame))], frame.columns)
    qiime2.Artifact.import_data("FeatureTable[Frequency]", table).save("table.qza")
    qiime2.Artifact.import_data("FeatureData[Sequence]", "reads.fasta").save("reads.qza")
    Path("metadata.tsv").write_text("sample-id\tsource\n" + "".join(f"{name}\ts{name[0]}\n" for name in counts))
    run("setbert", "classify", "--table", "table.qza", "--sequences", "reads.qza", "-o", "taxonomy.qza")
    return table


def calls(program, sample):
    return [row["Taxon"] for row in rows(f"{program}.tsv") if row.get("Sample", sample) == sample]


def names(lineage):
    return [field[3:] for field in lineage.split("; ") if field[3:]] if lineage != "Unassigned" else []


each_sample = pytest.mark.parametrize("program, sample", [("pcvr", "contigs"), ("setbert", "sam1F")])


@each_sample
def test_taxpasta_resolves_every_taxid(program, sample):
    options = "--taxonomy", f"{program}-taxdump", "--add-name", "-o", "profile.tsv"
    run("taxpasta", "standardise", "-p", "kraken2", *options, f"{program}/{sample}.kreport")
    found = Counter()
    for row in rows("profile.tsv"):
        found[row["name"] if row["taxonomy_id"] != "0" else ""] += int(row["count"])
    assert +found == Counter((names(lineage) or [""])[-1] for lineage in calls(program, sample))


@each_sample
def test_multiqc_counts_the_phyla(program, sample):
    run(
        "multiqc",
        program,
        "--module",
        "kraken",
        "--outdir",
        f"{program}-multiqc",
        "--force",
        "--cl-config",
        "no_version_check: true",
    )
    data = json.loads(Path(f"{program}-multiqc/multiqc_data/multiqc_data.json").read_text())
    plot = data["report_plot_data"]["kraken-topfive-plot"]
    column = plot["samples"][0].index(f"{sample}.kreport")
    drawn = {(bar["name"], bar["data"][column]) for rank in plot["datasets"] for bar in rank}
    phyla = Counter(names(lineage)[1] for lineage in calls(program, sample) if len(names(lineage)) > 1)
    assert set(phyla.most_common(3)) <= drawn


@each_sample
def test_krona_sums_the_counts(program, sample):
    run("ktImportText", f"{program}/{sample}.krona.txt", "-o", "krona.html")
    page = Path("krona.html").read_text()
    root = ET.fromstring(page[page.index("<krona") : page.index("</krona>") + 8]).find("node")
    assert int(root.findtext("magnitude/val")) == len(calls(program, sample))
    bacteria = sum(lineage.startswith("d__Bacteria") for lineage in calls(program, sample))
    assert int(root.findtext("node[@name='Bacteria']/magnitude/val")) == bacteria


def test_qiime_takes_taxonomies(study):
    run("pcvr", "classify", DATA / "contigs.fasta.gz", "-o", "contigs.qza")
    qiime("tools", "validate", "contigs.qza")
    assert list(qiime2.Artifact.load("contigs.qza").view(pd.Series)) == calls("pcvr", "contigs")
    qiime("tools", "import", "--type", "FeatureData[Taxonomy]", "--input-path", "pcvr.tsv", "--output-path", "imported")
    assert qiime2.Artifact.load("taxonomy.qza").view(qiime2.Metadata).ids == tuple(study.ids("observation"))
    chosen = "--m-metadata-file", "taxonomy.qza", "--p-where", "Taxon LIKE '%g__Bacteroides'"
    qiime("feature-table", "filter-features", "--i-table", "table.qza", *chosen, "--o-filtered-table", "chosen.qza")
    assert 0 < qiime2.Artifact.load("chosen.qza").view(biom.Table).sum() < study.sum()


def test_qiime_takes_distances_and_ordinations(study):
    run(
        "setbert",
        "embed",
        "--table",
        "table.qza",
        "--sequences",
        "reads.qza",
        "--distances",
        "d.qza",
        "--mds",
        "o.qza",
        "--dimensions",
        11,
    )
    for name in ("d.qza", "o.qza"):
        qiime("tools", "validate", name)
    distances = qiime2.Artifact.load("d.qza").view(DistanceMatrix)
    ordination = qiime2.Artifact.load("o.qza").view(OrdinationResults)
    assert distances.ids == tuple(ordination.samples.index) == tuple(study.ids())
    points = ordination.samples.values
    assert np.linalg.norm(points[:, None] - points, axis=2) == pytest.approx(
        distances.data, abs=1e-3 * distances.data.max()
    )
    assert ordination.proportion_explained.sum() == pytest.approx(1, abs=1e-3)


def test_the_plugin_runs_every_action(study):
    samples = "--i-table", "table.qza", "--i-reads", "reads.qza"
    reference = "--i-reference-reads", "reads.qza", "--i-reference-taxonomy", "taxonomy.qza"
    qiime("setbert", "classify", *samples, "--o-classification", "calls.qza")
    assert (
        qiime2.Artifact.load("calls.qza").view(pd.Series).equals(qiime2.Artifact.load("taxonomy.qza").view(pd.Series))
    )

    qiime("setbert", "pretrain", *reference, "--p-steps", 2, "--o-backbone", "backbone.qza")
    qiime(
        "setbert",
        "train",
        *reference,
        *samples,
        "--i-model",
        "backbone.qza",
        "--p-steps",
        60,
        "--o-classifier",
        "own.qza",
    )
    qiime("setbert", "classify", *samples, "--i-model", "own.qza", "--o-classification", "own-calls.qza")
    assert qiime2.Artifact.load("own-calls.qza").view(pd.Series).str.startswith("d__Bacteria").mean() > 0.9

    target = "--m-metadata-file", "metadata.tsv", "--p-column", "source"
    qiime("setbert", "fit", *samples, *target, "--p-folds", 2, "--output-dir", "fit")
    qiime("setbert", "predict", *samples, "--i-model", "fit/predictor.qza", "--o-predictions", "predicted.qza")
    for name in ("fit/predictions.qza", "predicted.qza"):
        predicted = qiime2.Artifact.load(name).view(qiime2.Metadata).get_column("prediction").to_series()
        assert predicted.to_dict() == {sample: f"s{sample[0]}" for sample in study.ids()}

    qiime("setbert", "embed", *samples, "--output-dir", "embed")
    assert qiime2.Artifact.load("embed/ordination.qza").view(OrdinationResults).samples.shape == (12, 3)
    assert qiime2.Artifact.load("embed/embeddings.qza").view(qiime2.Metadata).ids == tuple(study.ids())
    qiime("setbert", "explain", *samples, "--i-model", "fit/predictor.qza", "--o-attributions", "why.qza")
    abundances = qiime2.Artifact.load("why.qza").view(pd.DataFrame).groupby("sample-id")["abundance"].sum()
    assert list(abundances) == pytest.approx([1] * 12, abs=1e-2)
