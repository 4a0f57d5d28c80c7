"""Tells QIIME 2 of the actions. An input or a parameter has one meaning in all of them, so each is described once."""

import inspect
from collections.abc import Callable
from typing import Any

import pandas as pd
import qiime2
from q2_types.distance_matrix import DistanceMatrix
from q2_types.feature_data import FeatureData, Sequence, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency
from q2_types.ordination import PCoAResults
from qiime2.plugin import Bool, Choices, Float, Int, Metadata, Plugin, Range, Str

from . import actions, formats
from .formats import SetbertAttributions, SetbertModel, SetbertSamples, SetbertTableFormat

Described = dict[str, tuple[Any, str]]

INPUTS: Described = {
    "reference_reads": (FeatureData[Sequence], "Reference sequences, full-length or trimmed."),
    "reference_taxonomy": (FeatureData[Taxonomy], "Their lineages."),
    "table": (FeatureTable[Frequency], "The count of each feature in each sample."),
    "reads": (FeatureData[Sequence], "The sequence of each feature."),
    "model": (
        SetbertModel,
        "The model to use or to start from. Only `train` has no built-in V4 model to fall back on.",
    ),
    "taxonomy": (FeatureData[Taxonomy], "The lineage of each feature, instead of the built-in model's calls."),
}
PARAMETERS: Described = {
    "column": (Str, "The column of the metadata to predict."),
    "confidence": (Float % Range(0, 1, inclusive_end=True), "Lineages stop at the last rank that is this sure."),
    "context": (Bool, "Name each feature in the light of its samples."),
    "dimensions": (Int % Range(1, 101), "Of the ordination."),
    "folds": (Int % Range(2, None), "Of the cross-validation; by default 5."),
    "group_by": (Str, "Samples that agree in this column, such as the subject, stay in one fold."),
    "metadata": (Metadata, "A row for each sample."),
    "metric": (Str % Choices("euclidean", "manhattan", "cosine"), "Of the distances."),
    "preset": (Str % Choices("kmer", "dnabert", "paper", "released"), "The shape of a new model; by default kmer."),
    "primers": (Str, "To cut a full-length reference: two names or sequences, or none; by default 515F/806R."),
    "rank": (Str % Choices("domain", "phylum", "class", "order", "family", "genus", "species"), "Of the taxa."),
    "seed": (Int % Range(0, None), "Of every random choice."),
    "steps": (Int % Range(0, None), "Of training; by default as the preset and the data need."),
    "threads": (Int % Range(1, None), "By default one for each core."),
}

plugin = Plugin(
    name="setbert",
    version="0.1.0",
    package="q2_setbert",
    website="https://doi.org/10.1093/bioinformatics/btaf370",
    short_description="Classify 16S reads in context; predict, embed and explain samples.",
    description="Calls dnavit's program setbert, which follows SetBERT (Ludwig et al. 2025).",
)
plugin.register_formats(
    formats.SetbertModelFormat, formats.SetbertModelDirFmt, SetbertTableFormat, formats.SetbertTableDirFmt
)
plugin.register_semantic_types(SetbertModel, SetbertSamples, SetbertAttributions)
plugin.register_semantic_type_to_format(SetbertModel, formats.SetbertModelDirFmt)
plugin.register_semantic_type_to_format(SetbertSamples, formats.SetbertTableDirFmt)
plugin.register_semantic_type_to_format(SetbertAttributions, formats.SetbertTableDirFmt)


@plugin.register_transformer
def as_frame(table: SetbertTableFormat) -> pd.DataFrame:
    """Ids and names stay text, and only setbert's own marks are missing values."""
    text = dict.fromkeys(["sample-id", "output", "taxon"], str)
    frame = pd.read_csv(str(table), sep="\t", dtype=text, keep_default_na=False, na_values=["", "NaN"], quoting=3)
    return frame.set_index("sample-id")


@plugin.register_transformer
def as_metadata(table: SetbertTableFormat) -> qiime2.Metadata:
    return qiime2.Metadata(as_frame(table))


def register(function: Callable[..., object], summary: str, **outputs: tuple[Any, str]) -> None:
    names = inspect.signature(function).parameters

    def part(described: Described, which: int) -> dict[str, Any]:
        return {name: described[name][which] for name in names if name in described}

    plugin.methods.register_function(
        function=function,
        name=summary,
        description=f"{summary}, with `setbert {function.__name__}`.",
        inputs=part(INPUTS, 0),
        input_descriptions=part(INPUTS, 1),
        parameters=part(PARAMETERS, 0),
        parameter_descriptions=part(PARAMETERS, 1),
        outputs=[(name, kind) for name, (kind, _) in outputs.items()],
        output_descriptions={name: text for name, (_, text) in outputs.items()},
    )


register(actions.pretrain, "Pre-train a model on simulated samples", backbone=(SetbertModel, "For `train` or `fit`."))
register(actions.train, "Train a classifier of reads on a reference", classifier=(SetbertModel, "For `classify`."))
register(
    actions.classify,
    "Name each feature in the context of its samples",
    classification=(FeatureData[Taxonomy], "One lineage for each feature."),
)
register(
    actions.fit,
    "Learn a column of metadata from whole samples",
    predictor=(SetbertModel, "For `predict` and `explain`."),
    predictions=(SetbertSamples, "Each sample's out-of-fold prediction."),
)
register(actions.predict, "Predict each sample's class or number", predictions=(SetbertSamples, "One for each sample."))
register(
    actions.embed,
    "Turn each sample into a vector",
    embeddings=(SetbertSamples, "The vectors."),
    distances=(DistanceMatrix, "Between the vectors."),
    ordination=(PCoAResults, "Their multidimensional scaling."),
)
register(
    actions.explain,
    "Show which taxa speak for and against each prediction",
    attributions=(SetbertAttributions, "A row for each sample and taxon."),
)
