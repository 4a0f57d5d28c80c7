"""The plugin's own kinds of artifact: a model, and two kinds of table."""

from qiime2.plugin import SemanticType, ValidationError, model

SetbertModel = SemanticType("SetbertModel")
SetbertSamples = SemanticType("SetbertSamples")  # a row for each sample, so it also serves as metadata
SetbertAttributions = SemanticType("SetbertAttributions")


class SetbertModelFormat(model.BinaryFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            if file.read(9)[8:] != b"{":
                raise ValidationError("This is not a safetensors file.")


class SetbertTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            if not file.readline().startswith("sample-id\t"):
                raise ValidationError("The first column must be sample-id.")


SetbertModelDirFmt = model.SingleFileDirectoryFormat("SetbertModelDirFmt", "model.safetensors", SetbertModelFormat)
SetbertTableDirFmt = model.SingleFileDirectoryFormat("SetbertTableDirFmt", "table.tsv", SetbertTableFormat)
