"""Small jobs in each framework. Each prints what it computed."""

import multiprocessing
import os
import sys
import time


def torch_job():
    import torch

    torch.manual_seed(1)
    x = torch.rand(256, 256, device="cuda")
    for _ in range(25):
        x = torch.tanh(x @ x / 100)
    print(x.sum().item())


def triton_job():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def doubled(x):
        at = tl.arange(0, 128)
        tl.store(x + at, 2 * tl.load(x + at))

    x = torch.ones(128, device="cuda")
    for _ in range(25):
        doubled[(1,)](x)
    print(x.sum().item())


def cupy_job():
    import cupy

    x = cupy.arange(1000.0)
    for _ in range(25):
        x = cupy.sqrt(x)
    print(x.get().sum())


def jax_job():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    x, step = jax.numpy.arange(1000.0), jax.jit(lambda x: jax.numpy.cos(x))
    for _ in range(25):
        x = step(x)
    print(x.sum())


def add(launches=100):
    import torch

    x = torch.empty(32, device="cuda")
    for _ in range(launches):
        x.add_(1)
    torch.cuda.synchronize()


def workers_job():
    import torch  # noqa: F401

    workers = [multiprocessing.get_context("fork").Process(target=add) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def interrupted_job():
    add()
    print(os.getpid(), flush=True)
    time.sleep(20)


def training_job():
    """Two steps of a transformer; the second is in a range. With `profiled`, PyTorch counts it."""
    import torch

    torch.manual_seed(1)
    layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.rand(16, 256, 512, device="cuda")

    def step():
        with torch.cuda.nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
            loss = model(batch).square().mean()
        with torch.cuda.nvtx.range("backward"):
            loss.backward()
        with torch.cuda.nvtx.range("optimizer"):
            optimizer.step()
            optimizer.zero_grad()
        torch.cuda.synchronize()

    step()
    if "profiled" not in sys.argv:
        with torch.cuda.nvtx.range("measured"):
            step()
        return
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
    on_gpu = [e.name for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu))


add_job = add

if __name__ == "__main__":
    globals()[f"{sys.argv[1]}_job"]()
