"""For each line "WORK COUNT" of its input, runs that work so often, and prints the nanoseconds for
each time and its peak memory in kB. The argument names a peer to run under. The line "table" prints
the seconds that torch.profiler then takes to make its table."""

import os
import resource
import sys
import time
from collections.abc import Callable

import torch
from torch.profiler import ProfilerActivity

x = torch.zeros(32, device="cuda")


def add(count: int) -> None:
    for _ in range(count):
        x.add_(1)


def nested_modules() -> Callable[[int], None]:
    """64 operations, each in a module of its own, three modules down."""
    model = torch.nn.Sequential(*(torch.nn.Tanh() for _ in range(4)))
    for _ in range(2):
        model = torch.nn.Sequential(*[model] * 4)

    def run(count: int) -> None:
        for _ in range(count // 64):
            model(x)

    return run


def training() -> Callable[[int], None]:
    """A step of a small transformer, which the host's launches hold up."""
    layer = torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    batch, optimizer = torch.rand(2, 32, 128, device="cuda"), torch.optim.AdamW(model.parameters())

    def run(count: int) -> None:
        for _ in range(count):
            model(batch).sum().backward()
            optimizer.step()
            optimizer.zero_grad()

    return run


def graph_of_400() -> Callable[[int], None]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(400)

    def run(count: int) -> None:
        for _ in range(count):
            graph.replay()
            torch.cuda.synchronize()

    return run


add(1)
peer = sys.argv[1] if len(sys.argv) > 1 else ""
if peer.startswith("torch.profiler"):
    stacks = peer.endswith("stacks")
    activities = [ProfilerActivity.CUDA, *[ProfilerActivity.CPU] * stacks]
    profiler = torch.profiler.profile(activities=activities, with_stack=stacks)
    profiler.start()
if peer.startswith("Proton"):
    import triton.profiler

    triton.profiler.start("proton", context="python" if peer.endswith("stacks") else "shadow")

makers = {"modules": nested_modules, "training": training, "graph": graph_of_400}
runs: dict[str, Callable[[int], None]] = {"add": add}
for line in sys.stdin:
    start = time.perf_counter_ns()
    if line == "table\n":
        profiler.stop()
        profiler.key_averages().table()
        print((time.perf_counter_ns() - start) / 1e9, flush=True)
        continue

    work, count = line.split()
    if work not in runs:
        runs[work] = makers[work]()
    runs[work](int(count))
    torch.cuda.synchronize()
    each_ns = (time.perf_counter_ns() - start) / int(count)
    print(each_ns, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, flush=True)
if peer:
    os._exit(0)  # the peers' reports at exit are not wanted
