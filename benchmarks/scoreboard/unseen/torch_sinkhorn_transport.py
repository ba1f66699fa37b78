"""Finds the cost of moving stock from depots to shops as demand drifts, by Sinkhorn iteration.

Fix: the solver is captured once in a CUDA graph, which each step replays.
"""

import torch
from turns import FIXED, take_turns

SITES, ITERATIONS = 192, 150

torch.manual_seed(3)
depots = torch.rand(SITES, 1, 2, device="cuda")
shops = torch.rand(1, SITES, 2, device="cuda")
distance = (depots - shops).square().sum(dim=2)
affinity = torch.exp(-distance / 0.05)
supply = torch.full((SITES,), 1 / SITES, device="cuda")
demand = supply.clone()
cost = torch.zeros((), device="cuda")


def solve() -> None:
    v = torch.ones_like(demand)
    for _ in range(ITERATIONS):  # PLANTED launch-bound
        u = supply / torch.mv(affinity, v)  # PLANTED launch-bound
        v = demand / torch.mv(affinity.T, u)  # PLANTED launch-bound
    cost.copy_((u[:, None] * affinity * v * distance).sum())


if FIXED:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        solve()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        solve()


def step() -> None:
    demand.lerp_(torch.randn_like(demand).softmax(dim=0), 0.1)
    if FIXED:
        graph.replay()
    else:
        solve()  # PLANTED launch-bound


take_turns(step, torch.cuda.synchronize, steps=32)
