"""A speech classifier whose loader computes spectra in the training process. Fix: workers."""

import numpy as np
import torch
from turns import FIXED, take_turns


class Clips:
    def __init__(self) -> None:
        self.sound = np.random.default_rng(0).standard_normal((256, 256))

    def __len__(self) -> int:
        return 1 << 16

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        bands = np.log1p(np.abs(np.fft.rfft(self.sound + index)))  # PLANTED gpu-idle
        return torch.from_numpy(bands[:, :16].astype(np.float32)), index % 10


batches = iter(torch.utils.data.DataLoader(Clips(), batch_size=48, num_workers=6 if FIXED else 0))
layer = torch.nn.TransformerEncoderLayer(1024, 8, 4096, batch_first=True, device="cuda")
model = torch.nn.Sequential(
    torch.nn.Linear(16, 1024), torch.nn.TransformerEncoder(layer, 3), torch.nn.Linear(1024, 10)
).to("cuda", torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), 1e-3)


def step() -> None:
    spectra, labels = next(batches)
    spectra, labels = spectra.to("cuda"), labels.to("cuda")
    torch.nn.functional.cross_entropy(model(spectra.bfloat16()).mean(1), labels).backward()
    optimizer.step()
    optimizer.zero_grad()


take_turns(step, torch.cuda.synchronize, steps=14)
