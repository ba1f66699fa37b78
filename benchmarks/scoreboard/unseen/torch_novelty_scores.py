"""Scores batches of sensor records by how badly an autoencoder reconstructs them.

Fix: the records are held in pinned memory, and the matrix products use TF32.
"""

import torch
from turns import FIXED, take_turns

RECORDS, FEATURES, HIDDEN = 10_240, 1024, 3072

torch.set_float32_matmul_precision("high" if FIXED else "highest")
torch.manual_seed(0)

records = torch.rand(RECORDS, FEATURES)
if FIXED:
    records = records.pin_memory()


def layer(inputs: int, outputs: int) -> torch.Tensor:
    return torch.randn(inputs, outputs, device="cuda") / inputs**0.5


w_in, w_mid, w_out = layer(FEATURES, HIDDEN), layer(HIDDEN, HIDDEN), layer(HIDDEN, FEATURES)
worst = torch.zeros(RECORDS, device="cuda")


def step() -> None:
    batch = records.to("cuda", non_blocking=True)  # PLANTED pageable-copy
    hidden = (batch @ w_in).relu_()  # PLANTED no-tensor-cores
    hidden = (hidden @ w_mid).relu_()  # PLANTED no-tensor-cores
    rebuilt = hidden @ w_out  # PLANTED no-tensor-cores
    error = torch.linalg.vector_norm(rebuilt - batch, dim=1)
    torch.maximum(worst, error, out=worst)


take_turns(step, torch.cuda.synchronize, steps=18)
