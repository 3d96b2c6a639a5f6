"""A program that uses oneDNN through PyTorch: ResNet-18, with seeded weights and a seeded image."""

import torch
import torchvision

torch.manual_seed(0)
model = torchvision.models.resnet18().eval()
with torch.no_grad():
    scores = model(torch.randn(2, 3, 224, 224))
print("class", scores[0].argmax().item())
