"""Trains a small language model for trace_gate.py, in one turn: see scoreboard/turns.py.

With the argument `kernel` or `host`, a step takes 5% longer, on the GPU or on the host."""

import sys
import time

import torch
from turns import mean_ns

WORDS, WIDTH = 4096, 1024
layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, batch_first=True, device="cuda")
model = torch.nn.Sequential(
    torch.nn.Embedding(WORDS, WIDTH, device="cuda"),
    torch.nn.TransformerEncoder(layer, 2),
    torch.nn.Linear(WIDTH, WORDS, device="cuda"),
).bfloat16()
optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
extra_ns, extra_cycles = 0, 0


def step() -> float:
    until_ns = time.perf_counter_ns() + extra_ns
    while time.perf_counter_ns() < until_ns:
        pass
    tokens = torch.randint(0, WORDS, (16, 1024)).to("cuda")
    loss = torch.nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if extra_cycles:
        torch.cuda._sleep(extra_cycles)
    return float(loss.item())


def spin_ns() -> int:
    return int(mean_ns(lambda: torch.cuda._sleep(1_000_000), torch.cuda.synchronize, 10))


mean_ns(step, torch.cuda.synchronize, 2)
spin_ns()
print("ready", flush=True)
input()

mean_ns(step, torch.cuda.synchronize, 2)
planted_ns = mean_ns(step, torch.cuda.synchronize, 4) // 20
cycles = planted_ns * 1_000_000 // spin_ns()
extra_ns = planted_ns if sys.argv[1] == "host" else 0
extra_cycles = cycles if sys.argv[1] == "kernel" else 0

torch.cuda.profiler.start()
step_ns = mean_ns(step, torch.cuda.synchronize, 20)
torch.cuda.profiler.stop()
print("step_ns", step_ns, flush=True)
sys.stdin.read()
