"""Build the Graph API beside a subset of the primitives, which upstream's build refuses to do.

The Graph API finds what it can run by matching fusion patterns, and each pattern names a kernel
that creates primitives. Two changes make a subset safe:

- `patterns` finds the patterns whose primitives are left out, and those are not registered. Their
  operations come back as unsupported partitions, and nothing refers to their kernels.
- `guards` covers a kept pattern that finds a primitive missing only when its partition is compiled.
  The caller then gets `unimplemented`, and not an exception.

`operations` then saves the code that could only lead to such an exception.
"""

from onednn_config.plan.rewrites.graph_api.subset import BACKEND, INTERFACE, PATTERNS, REWRITE

__all__ = ["BACKEND", "INTERFACE", "PATTERNS", "REWRITE"]
