"""Keep a build's export in its working folder, so that the same build need not be planned again."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from onednn_config.builder import build_lock
from onednn_config.builder.request import Request
from onednn_config.export import contents
from onednn_config.plan.plan import Plan
from onednn_config.plan.planner import make_plan
from onednn_config.upstream.source.tree import folder_checksum
from onednn_config.util import paths
from onednn_config.util.journal import Journal

PLAN = "plan.json"


def unpack(request: Request, folder: Path, journal: Journal) -> Plan:
    """Put the export into `folder`, with the plan that it was made from."""
    archive, tree = request.folder / "export.zip", request.tree
    key = paths.digest(build_lock.recipe(), tree, request.resolution.selection).encode()
    if not (request.use_cache and _is_whole(archive, key)):
        plan = make_plan(request, journal)
        files = contents.of(plan, request.resolution, tree).files | {PLAN: plan.as_json().encode()}
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as written:
            for name, data in files.items():
                written.writestr(name, data)
            # A tree that was edited meanwhile is not the one that the key stands for.
            if tree.origin != "folder" or folder_checksum(tree.root) == tree.sha256:
                written.comment = key
    with zipfile.ZipFile(archive) as stored:
        stored.extractall(folder)
    return msgspec.json.decode((folder / PLAN).read_bytes(), type=Plan)


def _is_whole(archive: Path, key: bytes) -> bool:
    with suppress(OSError, zipfile.BadZipFile, zlib.error), zipfile.ZipFile(archive) as stored:
        return stored.comment == key and stored.testzip() is None
    return False
