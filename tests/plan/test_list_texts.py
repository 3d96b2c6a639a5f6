"""A list's headers still compile once those of its cut entries are gone."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from onednn_config import api, check
from onednn_config.machine.target import LINUX_AARCH64
from onednn_config.plan import list_texts
from onednn_config.plan.commands import TREE
from onednn_config.plan.planner import plan_for
from onednn_config.plan.scan.index import Index
from onednn_config.selection.source_release import with_release
from onednn_config.upstream import cpp
from onednn_config.util import process
from places import ROOT


def includes_left(index, whole, classes):
    one = whole.without(entry for entry in whole.entries if entry.cls not in classes)
    return tuple(cpp.INCLUDE.findall(list_texts.without_unused_includes(index, one)))


@pytest.mark.parametrize(
    ("classes", "left"),
    [({"ref"}, ["nchw", "ref"]), ({"ref", "nhwc"}, ["nhwc", "ref"]), ({"nhwc"}, ["nhwc"])],
)
def test_an_earlier_header_stays_only_for_a_name_that_none_of_the_kept_ones_has(
    tree, classes, left
):
    """ref_pooling.hpp calls dnnl_get_max_threads, and the other two include its header."""
    resolution = api.resolve(api.select("inference-cnn"))
    lists = check.check_tree(resolution, tree).lists
    whole = next(each for each in lists if each.primitive == "pooling")
    index = Index(tree.root, [whole.path], ["include", "src"], {}, resolution.undefined_macros)
    named = {entry.cls for entry in whole.entries if entry.cls.partition("_")[0] in classes}
    headers = "cpu/cpu_engine.hpp", *(f"cpu/{name}_pooling.hpp" for name in left)
    assert includes_left(index, whole, named) == headers


@pytest.mark.long
@pytest.mark.parametrize(
    "settings",
    [{}, {"target": "linux-aarch64"}, {"gpu_isa": "xe2", "cpu_isa": "none"}],
    ids=["x86-64", "aarch64", "gpu"],
)
def test_the_headers_of_each_class_alone_compile(any_tree, given_source, tmp_path, settings):
    if "target" in settings:
        subprocess.run(
            [ROOT / "scripts/setup", "--dev", LINUX_AARCH64.cross_packages[0]], check=True
        )
    selection = with_release(api.select("full", **settings), given_source)
    plan, root = plan_for(selection, given_source)
    (folder := tmp_path / "oneapi/dnnl").mkdir(parents=True)
    for name, text in plan.headers.items():
        (folder / name).write_text(text)
    (tmp_path / TREE).symlink_to(root)
    resolution = api.resolve(selection)
    lists = check.check_tree(resolution, any_tree, plan.headers["dnnl_config.h"]).lists
    index = Index(
        root, [each.path for each in lists], ["include", "src"], {}, resolution.undefined_macros
    )
    cases = {includes_left(index, one, {e.cls}): one.path for one in lists for e in one.entries}

    def errors(names):
        flags = next(unit.flags for unit in plan.units if cases[names] in unit.sources)
        code = "".join(f'#include "{name}"\n' for name in names)
        command = [*flags, "-I.", "-w", "-fsyntax-only", "-x", "c++", "-"]
        done = subprocess.run(command, input=code, text=True, cwd=tmp_path, capture_output=True)
        return done.stderr[:1000] if done.returncode else ""

    assert len(cases) > 30
    with ThreadPoolExecutor(process.cores()) as pool:
        assert not "\n".join(filter(None, pool.map(errors, cases)))
