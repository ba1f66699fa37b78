"""Trains a model whose stages are called from lines of their own.

Usage: staged_models.py transformer|convolutional eager|graph|compiled|compiled-graph [TRUTH.json].
It warms up, prints a line, and measures once its input ends. With a file to write, it runs under
torch.profiler, and each stage is in a range that is named after the line that called it."""

import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.profiler import record_function

STEPS = 10
model, way, *truth = sys.argv[1:]


def named_by_line(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: object) -> object:
        with record_function(f"line {sys._getframe(1).f_lineno}"):
            return function(*arguments)

    return call if truth else function


def convolutions(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def attention(hidden: int) -> nn.Module:
    return nn.TransformerEncoderLayer(512, 8, hidden, dropout=0, batch_first=True)


with torch.device("cuda"):
    stages: list[Any]
    if model == "transformer":
        batch, labels = torch.randint(1000, (32, 256)), torch.randint(1000, (32 * 256,))
        head = nn.Sequential(nn.Linear(512, 1000), nn.Flatten(0, 1))
        stages = [nn.Embedding(1000, 512), attention(2048), attention(1024), head]
    else:
        batch, labels = torch.rand(64, 3, 128, 128), torch.randint(1000, (64,))
        head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 1000))
        stages = [convolutions(3, 64), convolutions(64, 128), convolutions(128, 256), head]

optimizer = torch.optim.SGD(nn.ModuleList(stages).parameters(), 1e-3, momentum=0.9)
if way.startswith("compiled"):
    mode = "reduce-overhead" if way == "compiled-graph" else None
    stages = [torch.compile(stage, mode=mode, dynamic=False) for stage in stages]
first, second, third, last = map(named_by_line, stages)
judge, backward, update = map(
    named_by_line, [nn.functional.cross_entropy, torch.autograd.backward, optimizer.step]
)


def step() -> None:
    if way == "compiled-graph":
        torch.compiler.cudagraph_mark_step_begin()
    optimizer.zero_grad()
    hidden = first(batch)
    hidden = second(hidden)
    hidden = third(hidden)
    scores = last(hidden)
    loss = judge(scores, labels)
    backward(loss)
    update()


with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda.synchronize()
    for _ in range(4):
        step()
    run = step
    if way == "graph":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        run = graph.replay
    torch.cuda.synchronize()
    print("ready", flush=True)
    sys.stdin.read()

    for _ in range(STEPS):  # wakes the GPU
        run()
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    profiling = torch.profiler.profile() if truth else nullcontext()
    with profiling as profiler, record_function("measured"):
        for _ in range(STEPS):
            run()
        torch.cuda.synchronize()

print(torch.cuda.max_memory_allocated(), flush=True)
if profiler:
    profiler.export_chrome_trace(truth[0])
    on_host = (e for e in profiler.key_averages() if e.device_type == torch.autograd.DeviceType.CPU)
    totals = {event.key: event.self_device_time_total * 1000 for event in on_host}
    Path(truth[0] + ".totals").write_text(json.dumps(totals))
