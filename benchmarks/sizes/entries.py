"""Every entry of an engine's lists: the macros that it needs, and the function it registers."""

import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from onednn_config import api
from onednn_config.plan.commands import TREE
from onednn_config.plan.planner import plan_for
from onednn_config.upstream import catalog, releases
from sizes.link_graph import symbols

_CREATES = re.compile(r".*::primitive_desc_t::create<(.*::pd_t)>\(.*\)|(.*::pd_t)::create\(.*\)")


def needed_macros(selection):
    """For each (path, class, key), the macros that are on in every variant that registers it."""
    inference = replace(selection, workload="inference")
    variants = [selection, inference, replace(inference, without=("deconvolution",))]
    if selection.cpu_isa != "none" and api.resolve(selection).target.architecture.has_isa_options:
        variants += [replace(selection, cpu_isa=isa.name) for isa in catalog.CPU_ISAS]
    ladder = set(map(releases.named(catalog.DEFAULT_RELEASE).macro, catalog.CPU_ISAS))
    needs, always = {}, None
    for variant in variants:
        macros = api.resolve(variant).macros
        on = {name for name in macros if macros[name] and (name in ladder or name.endswith("_PK"))}
        always = on if always is None else always & on
        for each in api.check(variant).lists:
            for entry in each.entries:
                key = each.path, entry.cls, entry.key
                needs[key] = needs.get(key, on) & on
    return {key: macros - always for key, macros in needs.items()}


def _descriptors(selection, engine, lists):
    """Each class's descriptor as symbols spell it, which only the compiler can say."""
    plan, root = plan_for(selection)
    text = "".join(each.text for each in lists)
    classes = sorted({entry.cls for each in lists for entry in each.entries})
    lines = [
        *dict.fromkeys(re.findall(r'^#\s*include\s+".*"', text, re.M)),
        f"namespace dnnl {{ namespace impl {{ namespace {engine} {{ namespace probe {{",
        *dict.fromkeys(re.findall(r"^using namespace [\w:]+;", text, re.M)),
        *(f"void entry{number}({cls}::pd_t *) {{}}" for number, cls in enumerate(classes)),
        "}}}}",
    ]
    flags = next(unit.flags + unit.options for unit in plan.units if lists[0].path in unit.sources)
    with tempfile.TemporaryDirectory() as scratch:
        (headers := Path(scratch, "oneapi/dnnl")).mkdir(parents=True)
        Path(scratch, TREE).symlink_to(root)
        for name, header in plan.headers.items():
            (headers / name).write_text(header)
        Path(scratch, "probe.cpp").write_text("\n".join(lines))
        subprocess.run([*flags, "-w", "-O0", "-I.", "-c", "probe.cpp"], cwd=scratch, check=True)
        names = [name for _, name in symbols(Path(scratch, "probe.o"))]
    found = (re.search(r"::probe::entry(\d+)\((.*)\*\)$", name) for name in names)
    return {classes[int(match[1])]: match[2] for match in found if match}


def creators(selection, engine, lists, library):
    """For each class of `lists`, the address in `library` of the function that creates it."""
    addresses = {
        match[1] or match[2]: address
        for address, name in symbols(library)
        if "create" in name and name.endswith(")") and (match := _CREATES.fullmatch(name))
    }
    return {cls: addresses[name] for cls, name in _descriptors(selection, engine, lists).items()}
