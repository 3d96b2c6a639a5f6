"""Small selections that several test files build, so that each is compiled once."""

from onednn_config.selection import presets

MATMUL = "--preset", "inference-matmul"
ELTWISE = "--workload", "inference", "--primitives", "eltwise", "--dtypes", "f32"
FEW_POST_OPS = *ELTWISE, "--with", "softmax", "--post-ops", "gelu_erf"
STEPS = "sse41", "avx2", "avx512", "amx"
ARM_STEPS = "asimd", "sve128", "sve256", "sve512"
CPU_PRESETS = [
    name
    for name in presets.shipped()
    if not (presets.load(name).gpu_isa or presets.load(name).onednn or presets.load(name).target)
]
"""Those of the default release, which is the one that Debian has."""


def asked(implementations, steps=STEPS):
    """The settings of a trim for which a whole 3.7.2 picks just these names on every CPU."""
    picks = [f"{kind}/{name}" for kind, names in implementations.items() for name in names]
    table = dict.fromkeys(steps, picks)
    return {"implementations": implementations, "recorded_with": "3.7.2", "picks": table}


TRIMMED_MATMUL = """\
# mine
workload = "inference"
primitives = ["matmul", "reorder"]
dtypes = ["f32"]

[cpu]
recorded_with = "3.7.2"

[implementations]
matmul = ["ref:any"]
reorder = ["jit:uni"]

[picks]
""" + "".join(f'{step} = ["matmul/ref:any", "reorder/jit:uni"]\n' for step in STEPS)
