"""A language model that tokenises as it trains, and reads each row's loss by itself.

Fix: workers, and one read for all rows.
"""

import zlib

import torch
from turns import FIXED, take_turns

WORDS = [f"word{i}".encode() for i in range(1024)]


class Texts:
    def __len__(self) -> int:
        return 1 << 16

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.tensor([zlib.crc32(w, index) % 4096 for w in WORDS])  # PLANTED gpu-idle


batches = iter(torch.utils.data.DataLoader(Texts(), batch_size=64, num_workers=6 if FIXED else 0))
model = torch.nn.Sequential(
    torch.nn.Embedding(4096, 1024),
    *(torch.nn.Linear(1024, 1024) for _ in range(6)),
    torch.nn.Linear(1024, 512),
).to("cuda", torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), 1e-3)


def step() -> list[float]:
    tokens = next(batches).to("cuda")
    losses = model(tokens).square().mean((1, 2))
    log: list[float]
    log = losses.tolist() if FIXED else [loss.item() for loss in losses]  # PLANTED sync-in-loop
    losses.mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    return log


take_turns(step, torch.cuda.synchronize, steps=14)
