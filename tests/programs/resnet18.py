"""Run ResNet-18 with seeded weights on PyTorch, and print a checksum of its result."""

import hashlib

import torch
import torchvision

torch.manual_seed(0)
model = torchvision.models.resnet18().eval()
images = torch.randn(2, 3, 64, 64)
with torch.no_grad():
    for _ in range(20):
        result = model(images)
print("result", hashlib.sha256(result.numpy().tobytes()).hexdigest())
