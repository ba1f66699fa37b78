"""Training that logs each parameter's gradient norm with .item(). Fix: one read for all."""

import torch
from turns import FIXED, take_turns

blocks = [
    (torch.nn.Linear(2048, 2048), torch.nn.LayerNorm(2048), torch.nn.GELU()) for _ in range(12)
]
model = torch.nn.Sequential(*(layer for block in blocks for layer in block))
model.to("cuda", torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), 1e-3)
batch = torch.randn(8192, 2048, device="cuda", dtype=torch.bfloat16)


def step() -> list[float]:
    model(batch).square().mean().backward()
    if FIXED:
        norms: list[float] = torch.stack([p.grad.norm() for p in model.parameters()]).tolist()
    else:
        norms = [p.grad.norm().item() for p in model.parameters()]  # PLANTED sync-in-loop
    optimizer.step()
    optimizer.zero_grad()
    return norms


take_turns(step, torch.cuda.synchronize, steps=20)
