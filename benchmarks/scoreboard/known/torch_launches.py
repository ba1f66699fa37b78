"""A small recurrent network, run one operator at a time. Fix: a CUDA graph."""

import torch
from turns import FIXED, take_turns

inputs = torch.randn(64, 32, 256, device="cuda", dtype=torch.float16)
weights = torch.randn(256, 256, device="cuda", dtype=torch.float16) / 16
start = torch.zeros(32, 256, device="cuda", dtype=torch.float16)


def run() -> torch.Tensor:
    state = start
    for x in inputs:
        state = torch.tanh(state @ weights + x) * torch.sigmoid(x)  # PLANTED launch-bound
    return state.float().norm()


if FIXED:
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()


def step() -> float:
    if not FIXED:
        return float(run())
    graph.replay()
    return float(result)


take_turns(step, torch.cuda.synchronize, steps=40)
