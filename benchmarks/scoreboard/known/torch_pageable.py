"""Inference on video frames that are sent from ordinary host memory. Fix: pin them."""

import torch
from turns import FIXED, take_turns

frames = torch.randint(0, 255, (16384, 3072), dtype=torch.uint8)
if FIXED:
    frames = frames.pin_memory()
layers = [torch.nn.Linear(3072, 3072, device="cuda", dtype=torch.float16) for _ in range(24)]


def step() -> None:
    x = frames.to("cuda")  # PLANTED pageable-copy
    x = x.half() / 255
    with torch.no_grad():
        for layer in layers:
            x = torch.relu(layer(x))


take_turns(step, torch.cuda.synchronize, steps=10)
