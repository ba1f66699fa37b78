"""A search for neighbours in full precision, whose scores go to ordinary host memory.

Fix: TF32, and a pinned buffer.
"""

import torch
from turns import FIXED, take_turns

torch.set_float32_matmul_precision("high" if FIXED else "highest")
queries, keys = torch.randn(4096, 2048, device="cuda"), torch.randn(16384, 2048, device="cuda")
best = torch.zeros(4096, 2048, pin_memory=FIXED)


def step() -> None:
    scores = queries @ keys.T  # PLANTED no-tensor-cores
    pooled = scores.view(4096, 8, 2048).amax(1)
    best.copy_(pooled)  # PLANTED pageable-copy


take_turns(step, torch.cuda.synchronize, steps=20)
