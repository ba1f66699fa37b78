"""For each line of its input that starts with a count, runs that many tiny PyTorch operations and
prints the nanoseconds for each. The argument names a peer to run under: torch.profiler or Proton.
The line "table" prints the seconds that torch.profiler then takes to make its table."""

import os
import sys
import time

import torch

x = torch.zeros(32, device="cuda")
x.add_(1)
if "torch.profiler" in sys.argv:
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    profiler.start()
if "Proton" in sys.argv:
    import triton.profiler

    triton.profiler.start("proton")

for line in sys.stdin:
    start = time.perf_counter_ns()
    if line == "table\n":
        profiler.stop()
        profiler.key_averages().table()
        print((time.perf_counter_ns() - start) / 1e9, flush=True)
        continue
    count = int(line.split()[0])
    for _ in range(count):
        x.add_(1)
    torch.cuda.synchronize()
    print((time.perf_counter_ns() - start) / count, flush=True)
if len(sys.argv) > 1:
    os._exit(0)  # the peers' reports at exit are not wanted
