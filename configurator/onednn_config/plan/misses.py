"""Write the source through which a library explains its misses.

A miss is a problem that the library refuses, or runs slowly, because something was cut from it.
misses.cpp holds the code that notices one and names the flag that would cover it. This module fills
in what was cut for one selection.

Rewritten sources and stubs call into misses.cpp through the prototypes below. In both files,
the floor is the oldest CPU that the library supports, as `--min-cpu-isa` sets it.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from onednn_config.machine.target import SLOW_WORDS
from onednn_config.plan.trim import Losses
from onednn_config.selection import picks
from onednn_config.selection.model import TRIM_OF, Resolution
from onednn_config.selection.resolver import at_full_speed
from onednn_config.upstream import api_functions, catalog, post_ops

SOURCE = "misses.cpp"
LEFT_OUT = 'extern "C" dnnl_status_t onednn_config_left_out(const char *, const char *);'
NOT_BUILT = 'extern "C" dnnl_status_t onednn_config_not_built(const char *, const char *);'
SLOW_GEMM = 'extern "C" dnnl_status_t onednn_config_slow_gemm(const char *);'
WIDE_VECTORS = 'extern "C" void onednn_config_wide_vectors();'
NO_PATTERNS = 'extern "C" void onednn_config_no_patterns();'
CREATED = (
    'extern "C" dnnl_status_t onednn_config_created(dnnl_status_t, const char *, bool, '
    "dnnl_primitive_desc_t *, dnnl_engine_t, const void *const *, int);"
)
BODY, GATE = "onednn_config_body_of_", "onednn_config_gate_of_"
"""Prefixes to a public function's name, for its body and for the gate: a pointer to that body."""


def literal(value: object) -> str:
    """A string, number or bool as a C++ literal."""
    if not isinstance(value, str):
        return json.dumps(value)
    # A preset's names are the user's text, and must not break out of the string. An octal escape
    # ends after three digits, where a hex escape would swallow what follows. Escaping `?` rules out
    # trigraphs.
    shown = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in value.encode())
    return f'"{"".join(shown)}"'


def _spaced(words: Iterable[str]) -> str:
    """`words`, each between spaces, so that misses.cpp can search for a whole word."""
    return f" {' '.join(sorted(words))} "


def declaring(prototype: str, source: str) -> str:
    """`source` with one of the prototypes above in front, and its lines numbered as before."""
    return f'#include "oneapi/dnnl/dnnl_types.h"\n{prototype}\n#line 1\n{source}'


def refusal(what: str, flags: str) -> str:
    """The C++ body for a function that was left out. It names `what`, and the `flags` to add."""
    return f"{{ return onednn_config_left_out({literal(what)}, {literal(flags)}); }}"


def slow_gemm(flags: str) -> str:
    """A C++ call that says once that GEMM runs on the reference loop, and gives `unimplemented`."""
    return f"onednn_config_slow_gemm({literal(flags)})"


def _trim(name: str, engine: catalog.Engine, resolution: Resolution, losses: Losses) -> str:
    """The `trim_t` of misses.cpp for one primitive on one engine.

    `lifting` holds the flags that would bring back the implementations that were cut by name.
    `usual` holds the implementations that are no miss: each recorded name, and each pick of a whole
    oneDNN, written as STEP/NAME because a pick counts only on a CPU of that ISA step.
    """
    recorded, key = resolution.selection.recorded(engine), (engine, name)
    member, lifting = resolution.primitives.get(name), []
    usual = {*recorded.get(name, ())}
    if engine == "cpu" and picks.is_recorded_with(resolution.selection, resolution.onednn):
        by_step = picks.by_step(resolution.selection).items()
        usual |= {f"{step}/{pick}" for step, own in by_step for kind, pick in own if kind == name}
    if member and key in losses.fastest:
        lifting += [] if member.state == "chosen" else ["--with", name]
        lifting += ["--untrim", name] if name in recorded else []
    row = (
        name in resolution.primitives_on(engine),
        *(key in losses.of_types, losses.fastest.get(key, 0)),
        *(_spaced(usual), " ".join(lifting)),
    )
    return f"{{{', '.join(map(literal, row))}}}"


def _rows(resolution: Resolution, losses: Losses) -> Iterator[str]:
    for name in (each.name for each in catalog.PRIMITIVES if not each.graph_only):
        trims = ", ".join(_trim(name, engine, resolution, losses) for engine in TRIM_OF)
        yield f"    {{{literal(name)}, {trims}}},"


def _gate(function: str, resolution: Resolution) -> str:
    """The pointer to `function`'s body. It is null if the primitive or the pass was cut."""
    made = api_functions.created_by(function)
    target = BODY + function if not made or resolution.can_create(*made) else "nullptr"
    return (
        f'extern "C" decltype({function}) {BODY}{function};\n'
        f'extern "C" decltype(&{function}) const {GATE}{function} = {target};\n'
    )


def text(resolution: Resolution, losses: Losses, gated: Iterable[str] = ()) -> str:
    """misses.cpp, with the constants that describe this selection in place of its marker line.

    A gate for each of the `gated` functions follows. See `rewrites.miss_hooks`.

    Before:  // SELECTION
    After:   const char kept_types[] = "f32,bf16";
             const bool has_backward = false;
             const primitive_t primitives[] = { {"rnn", {false, ...}, ...}, ... };
    """
    every = resolution.release.in_order("dtypes")
    chosen = at_full_speed(resolution)
    kept = chosen.dtypes or every
    isa, ladder = resolution.selection.cpu_isa, resolution.target.architecture.ladder
    widths = resolution.target.architecture.vector_bytes
    reference, plain = SLOW_WORDS
    words = {
        "kept_types": ",".join(kept),
        "cut_types": _spaced(n for n in every if n in catalog.DTYPE and n not in kept),
        "kept_post_ops": ",".join(resolution.post_ops or ()),
        "cut_post_ops": _spaced(post_ops.cut_by(resolution.post_ops)),
        "cpu_isa_limit": ""
        if isa in ("all", "none") or (isa == ladder[-1] and not widths)
        else isa,
        "cpu_floor_name": resolution.cpu_floor,
        "lifting_the_floor": f"--min-cpu-isa {ladder[0]}",
        "reference_words": _spaced(reference),
        "plain_words": _spaced(plain),
    }
    masks = zip(ladder, resolution.target.architecture.isa_masks, strict=True)
    steps = (f"{{{literal(step)}, {mask:#x}}}" for step, mask in masks)
    lines = (
        *(f"const char {name}[] = {literal(value)};" for name, value in words.items()),
        f"const bool has_backward = {literal(chosen.workload == 'training')};",
        f"const bool tells_every_miss = {literal(resolution.selection.unseen == 'slow')};",
        f"const step_t steps[] = {{{', '.join(steps)}}};",
        f"const int cpu_floor = {resolution.cpu_floor_mask:#x};",
        f"const int narrowest_vector = {widths.get(resolution.cpu_floor, 0)};",
        f"const int widest_vector = {widths.get(isa, 0)};",
        *("const primitive_t primitives[] = {", *_rows(resolution, losses), "};"),
    )
    own = Path(__file__).with_name(SOURCE).read_text().replace("// SELECTION", "\n".join(lines))
    return own + "".join(_gate(function, resolution) for function in gated)
