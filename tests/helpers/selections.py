"""Small selections that several test files build, so that each is compiled once."""

MATMUL = "--preset", "inference-matmul"
ELTWISE = "--workload", "inference", "--primitives", "eltwise", "--dtypes", "f32"
TRIMMED_MATMUL = """\
# mine
workload = "inference"
primitives = ["matmul", "reorder"]
dtypes = ["f32"]

[implementations]
matmul = ["ref:any"]
reorder = ["jit:uni"]
"""
