"""Training that empties PyTorch's pool of memory after every step. Fix: leave it alone."""

import torch
from turns import FIXED, take_turns

layer = torch.nn.TransformerEncoderLayer(1024, 16, batch_first=True, dropout=0, device="cuda")
model = torch.nn.TransformerEncoder(layer, 4).bfloat16()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
batch = torch.randn(32, 512, 1024, device="cuda", dtype=torch.bfloat16)


def step() -> None:
    model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    if not FIXED:
        torch.cuda.empty_cache()  # PLANTED alloc-in-loop


take_turns(step, torch.cuda.synchronize, steps=12)
