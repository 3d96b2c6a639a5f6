"""Getting a oneDNN source tree: the one given, the vendored one, the cache, or a download.

`resolve` imports this, so archives, locks and the network are imported where they are used.
"""

from onednn_config.upstream.source.locator import VENDORED, find, is_local, obtain, with_release
from onednn_config.upstream.source.tree import Tree

__all__ = ["VENDORED", "Tree", "find", "is_local", "obtain", "with_release"]
