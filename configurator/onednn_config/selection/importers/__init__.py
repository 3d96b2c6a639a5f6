"""Make a selection from what people have: verbose logs, build flags, ONNX models and builds."""

from onednn_config.selection.importers.importer import import_files

__all__ = ["import_files"]
