"""Import build flags: CMake options in any form, a dnnl_config.h, or Bazel substitutions.

Every option that a file mentions is taken, or is named in a note.
"""

from onednn_config.selection.importers.flags.importer import (
    mentions_remark,
    notes_beside_a_log,
    read,
)

__all__ = ["mentions_remark", "notes_beside_a_log", "read"]
