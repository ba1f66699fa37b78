"""Trains a keyword classifier on the log spectra of noisy one-second clips.

Fix: the data loader prepares its batches ahead of time in six workers.
"""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn
from torch.utils.data import DataLoader, Dataset
from turns import FIXED, take_turns

RATE, WORDS, BATCH, WIDTH = 16_000, 12, 24, 4096


class Clips(Dataset):
    def __init__(self) -> None:
        seconds = np.arange(RATE) / RATE
        self.clean = [np.sin(2 * np.pi * (200 + 90 * word) * seconds) for word in range(WORDS)]
        self.window = np.hanning(512)

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        word = index % WORDS
        noise = np.random.default_rng(index).normal(0, 0.3, RATE)  # PLANTED gpu-idle
        frames = sliding_window_view(self.clean[word] + noise, 512)[::128]  # PLANTED gpu-idle
        spectrum = np.fft.rfft(frames * self.window)[:, :256]  # PLANTED gpu-idle
        levels = np.log1p(np.abs(spectrum).astype(np.float32))  # PLANTED gpu-idle
        return torch.from_numpy(levels).bfloat16(), word  # PLANTED gpu-idle


def main() -> None:
    torch.set_num_threads(1)
    options = {"num_workers": 6, "multiprocessing_context": "fork"} if FIXED else {}
    batches = iter(DataLoader(Clips(), batch_size=BATCH, pin_memory=True, **options))

    on_gpu = {"device": "cuda", "dtype": torch.bfloat16}
    encoder = nn.Sequential(nn.Linear(256, WIDTH, **on_gpu), nn.ReLU())
    for _ in range(7):
        encoder.extend([nn.Linear(WIDTH, WIDTH, **on_gpu), nn.ReLU()])
    head = nn.Linear(WIDTH, WORDS, **on_gpu)
    weights = [*encoder.parameters(), *head.parameters()]

    def step() -> None:
        spectra, words = next(batches)  # PLANTED gpu-idle
        spectra = spectra.to("cuda", non_blocking=True)
        words = words.to("cuda", non_blocking=True)
        loss = F.cross_entropy(head(encoder(spectra).mean(dim=1)).float(), words)
        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients):
                weight.sub_(gradient, alpha=0.01)

    take_turns(step, torch.cuda.synchronize, steps=20)


if __name__ == "__main__":
    main()
