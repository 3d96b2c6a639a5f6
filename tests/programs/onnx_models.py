"""`export FOLDER` writes two models with seeded weights. `run MODEL` runs one on ONNX Runtime."""

import hashlib
import sys

import numpy


def export(folder):
    import torch
    import torchvision

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, activation="gelu", batch_first=True)
    models = {
        "resnet": (torchvision.models.resnet18(), torch.randn(1, 3, 224, 224)),
        "transformer": (torch.nn.TransformerEncoder(layer, 2), torch.randn(1, 64, 256)),
    }
    for name, (model, given) in models.items():
        # The exporter merges equal tensors, and ONNX Runtime's oneDNN provider fails on those.
        for parameter in model.parameters():
            parameter.data += 0.01 * torch.randn_like(parameter)
        torch.onnx.export(model.eval(), given, f"{folder}/{name}.onnx")


def run(model):
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["DnnlExecutionProvider"])
    # It would otherwise answer from its own CPU provider.
    session.disable_fallback()
    assert session.get_providers()[0] == "DnnlExecutionProvider"
    (wanted,) = session.get_inputs()
    given = numpy.random.default_rng(0).standard_normal(wanted.shape, numpy.float32)
    results = [session.run(None, {wanted.name: given})[0] for _ in range(10)]
    print("result", "model", hashlib.sha256(results[-1].tobytes()).hexdigest())


{"export": export, "run": run}[sys.argv[1]](sys.argv[2])
