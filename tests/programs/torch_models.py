"""Run models with seeded weights on PyTorch, and print a checksum of each result.

An argument is lstm, training, or a torchvision model as NAME:BATCH:PIXELS.
"""

import hashlib
import sys

import torch
import torchvision

REPEATS = 10


def training():
    model = torchvision.models.resnet18(num_classes=10)
    images, labels = torch.randn(4, 3, 64, 64), torch.arange(4)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(REPEATS):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    return model.conv1.weight.detach()


@torch.no_grad()
def inference(name, batch=0, pixels=0):
    if name == "lstm":
        model, given = torch.nn.LSTM(128, 256, num_layers=2), torch.randn(32, 4, 128)
    else:
        no_download = {"weights_backbone": None} if name.startswith("deeplab") else {}
        model = torchvision.models.get_model(name, **no_download)
        given = torch.randn(int(batch), 3, int(pixels), int(pixels))
    result = [model.eval()(given) for _ in range(REPEATS)][-1]
    return result["out"] if isinstance(result, dict) else result[0]


for case in sys.argv[1:]:
    torch.manual_seed(0)
    result = training() if case == "training" else inference(*case.split(":"))
    print("result", case, hashlib.sha256(result.numpy().tobytes()).hexdigest())
