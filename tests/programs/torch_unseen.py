"""Work on PyTorch that a run of ResNet-18 does not show. The results are saved to a file."""

import json
import sys
from pathlib import Path

import torch


def lstm():
    return torch.nn.LSTM(32, 48, num_layers=2).eval()(torch.randn(12, 4, 32))[0]


def int8():
    quantization = torch.ao.quantization
    torch.backends.quantized.engine = "onednn"
    layers = torch.nn.Conv2d(3, 16, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(576, 8)
    model = quantization.QuantWrapper(torch.nn.Sequential(*layers)).eval()
    model.qconfig = quantization.get_default_qconfig("onednn")
    # Seven bits, since a CPU without VNNI saturates sums of eight that the reference loop does not.
    seven_bits = quantization.MinMaxObserver.with_args(quant_min=0, quant_max=127)
    model.qconfig = model.qconfig._replace(activation=seven_bits)
    observed = quantization.prepare(model)
    observed(images := torch.randn(2, 3, 8, 8))
    return quantization.convert(observed)(images)


def transposed():
    return torch.nn.ConvTranspose2d(16, 8, 4, stride=2)(torch.randn(2, 16, 20, 20))


def training():
    with torch.enable_grad():
        layers = torch.nn.Conv2d(3, 16, 3), torch.nn.GELU(), torch.nn.Conv2d(16, 8, 3)
        model = torch.nn.Sequential(*layers)
        model(torch.randn(4, 3, 32, 32)).square().mean().backward()
    return model[0].weight.grad


def graph():
    torch.jit.enable_onednn_fusion(True)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU()).eval()
    images = torch.randn(2, 3, 16, 16)
    frozen = torch.jit.freeze(torch.jit.trace(model, images))
    return [frozen(images) for _ in range(4)][-1]


results = {}
for case in (lstm, int8, transposed, training, graph):
    torch.manual_seed(0)
    with torch.no_grad():
        results[case.__name__] = case().numpy().ravel().tolist()
Path(sys.argv[1]).write_text(json.dumps(results))
