"""A copy of a oneDNN tree with some files changed. The others are links, so it is made quickly."""

import os
import shutil

from onednn_config.upstream.source import Tree


class EditedTree:
    def __init__(self, tree, root):
        self.root, self.version = root, tree.version
        ignored = shutil.ignore_patterns("doc", "inputs", ".*")
        shutil.copytree(tree.root, root, copy_function=os.symlink, ignore=ignored)

    @property
    def tree(self):
        return Tree(self.root, self.version, "", "folder")

    def read(self, path):
        return (self.root / path).read_text()

    def write(self, path, text):
        (self.root / path).unlink(missing_ok=True)
        (self.root / path).write_text(text)

    def replace(self, path, old, new):
        text = self.read(path)
        assert old in text, (path, old)
        self.write(path, text.replace(old, new, 1))
