"""A perceptron that is trained in full single precision. Fix: allow TF32."""

import torch
from turns import FIXED, take_turns

torch.set_float32_matmul_precision("high" if FIXED else "highest")
sizes = [1024, 4096, 2048, 2048, 512]
layers = [torch.nn.Linear(a, b, device="cuda") for a, b in zip(sizes, sizes[1:])]
optimizer = torch.optim.SGD([p for layer in layers for p in layer.parameters()], 1e-3)
batch = torch.randn(6144, 1024, device="cuda")


def step() -> None:
    x = batch
    for layer in layers:
        x = torch.relu(layer(x))  # PLANTED no-tensor-cores
    x.square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()


take_turns(step, torch.cuda.synchronize, steps=14)
