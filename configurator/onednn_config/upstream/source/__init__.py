"""Getting a oneDNN source tree: the one given, the vendored one, the cache, or a download.

`resolve` imports this, so archives, locks and the network are imported where they are used.
"""

from onednn_config.upstream.source.locator import VENDORED, find, local_path, obtain
from onednn_config.upstream.source.tree import Tree

__all__ = ["VENDORED", "Tree", "find", "local_path", "obtain"]
