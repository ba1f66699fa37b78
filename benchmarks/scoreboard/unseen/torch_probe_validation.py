"""Validates a linear probe on cached features: loss, accuracy and the share of sure answers.

Fix: the metrics of the batches stay on the GPU, and are read once at the end of the pass.
"""

from collections import deque

import torch
import torch.nn.functional as F
from turns import FIXED, take_turns

BATCHES, BATCH, FEATURES, CLASSES = 40, 2048, 1024, 8192

features = torch.randn(BATCHES, BATCH, FEATURES, device="cuda", dtype=torch.bfloat16).unbind()
labels = torch.randint(CLASSES, (BATCHES, BATCH), device="cuda").unbind()
probe = torch.randn(CLASSES, FEATURES, device="cuda", dtype=torch.bfloat16) * 0.1
history = deque(maxlen=100)


@torch.inference_mode()
def validate() -> None:
    losses, hits, sure = [], [], []
    for x, y in zip(features, labels):
        log_probs = F.linear(x, probe).log_softmax(dim=1)
        loss = F.nll_loss(log_probs, y, reduction="sum")
        losses.append(loss if FIXED else loss.item())  # PLANTED sync-in-loop

        best, guess = log_probs.max(dim=1)
        correct = (guess == y).sum()
        hits.append(correct if FIXED else correct.item())  # PLANTED sync-in-loop

        confident = (best > -0.7).sum()
        sure.append(confident if FIXED else confident.item())  # PLANTED sync-in-loop

    if FIXED:
        table = torch.stack([torch.stack(values).float() for values in (losses, hits, sure)])
        losses, hits, sure = table.tolist()
    history.append([sum(values) / (BATCHES * BATCH) for values in (losses, hits, sure)])


take_turns(validate, torch.cuda.synchronize, steps=22)
