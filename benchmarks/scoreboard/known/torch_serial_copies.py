"""Pinned batches that are copied in the stream that computes. Fix: prefetch in another."""

import torch
from turns import FIXED, take_turns

host = torch.ones(16384, 2048, dtype=torch.bfloat16).pin_memory()
buffers = [torch.zeros_like(host, device="cuda") for _ in range(2)]
weights = torch.randn(8, 2048, 2048, device="cuda", dtype=torch.bfloat16) / 45
main, side = torch.cuda.current_stream(), torch.cuda.Stream()


def step() -> None:
    if FIXED:
        main.wait_stream(side)
        buffers.reverse()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            buffers[1].copy_(host, non_blocking=True)
    else:
        buffers[0].copy_(host, non_blocking=True)  # PLANTED copy-bound
    x = buffers[0]
    for weight in weights:
        x = torch.nn.functional.gelu(x @ weight)


take_turns(step, torch.cuda.synchronize, steps=40)
