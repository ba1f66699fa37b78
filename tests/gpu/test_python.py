"""The Python package on real frameworks. Each script runs in a process of its own."""

import importlib.util
import os
import subprocess
import sys

import pytest
from harness import BUILDS, ROOT

TORCH = """
import os, signal, threading, pandas, pytest, torch, triton, gpulap
import triton.language as tl
x, y = torch.rand(2, 1 << 24, device="cuda")
small, large = gpulap.bench_all({"small": lambda: x[:1024] + 1, "large": lambda: x + y})
assert small.beats(large) and not large.beats(small) and not large.ungated
assert list(pandas.DataFrame([small, large])["name"]) == ["small", "large"]

with torch.cuda.stream(torch.cuda.Stream()):
    assert gpulap.bench(lambda: x + y).median_ns == pytest.approx(large.median_ns, rel=0.1)
assert gpulap.bench(lambda: (x + y)[0].item()).ungated

with pytest.warns(RuntimeWarning, match="host's time"):
    gpulap.do_bench(lambda: (x + y)[0].item())

count = torch.zeros(1, device="cuda")
gpulap.do_bench(lambda: count.add_(1), calls=25)
assert count.item() == 25
few, many = (gpulap.bench(lambda: [count.add_(1) for _ in range(n)]) for n in (1000, 1100))
assert many.median_ns == pytest.approx(1.1 * few.median_ns, rel=0.05), (few, many)
assert many.host_ns > many.median_ns

gpulap.bench(lambda: count.add_(1), restore=count.zero_)
assert count.item() == 1

w = torch.rand(256, 256, device="cuda", requires_grad=True)
median, low, high = gpulap.do_bench(
    lambda: (w @ w).sum().backward(), grad_to_none=[w], quantiles=[0.5, 0.2, 0.8]
)
assert 0 < low <= median <= high < 5
assert gpulap.do_bench(lambda: x + y) == pytest.approx(large.median_ns / 1e6, rel=0.2)

@triton.jit
def add(x, y, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) + tl.load(y + at))
out = torch.empty_like(x)
timing = gpulap.bench(lambda: add[(len(x) // 1024,)](x, y, out, BLOCK=1024))
assert timing.median_ns == pytest.approx(large.median_ns, rel=0.2) and torch.equal(out, x + y)

with pytest.raises(gpulap.Error, match="queued no work"):
    gpulap.bench(lambda: None)
left = [1] * 5
with pytest.raises(IndexError):
    gpulap.bench(lambda: x + left.pop())
with pytest.raises(KeyboardInterrupt):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    gpulap.bench(lambda: torch.cuda._sleep(100_000_000), budget_s=20)
"""

CUPY = """
import cupy, gpulap, json
x = cupy.ones(1 << 24)
with gpulap.Session() as session, cupy.cuda.Stream(non_blocking=True):
    timing = session.bench(x.copy)
    session.save("saved.json")
(row,) = json.load(open("saved.json"))["tables"]["timings"]
assert row["kernel"] == "copy" and abs(row["median_ns"] - timing.median_ns) < 1
"""

JAX = """
import os
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import gpulap, jax
double = jax.jit(lambda x: 2 * x)
few, many = jax.numpy.ones(1024), jax.numpy.ones(1 << 26)
small, large = gpulap.bench_all({"small": lambda: double(few), "large": lambda: [double(many)]})
assert not small.ungated and small.median_ns < 10_000, small
assert not large.ungated and large.median_ns > 10 * small.median_ns, large
"""
SCRIPTS = {"triton": TORCH, "cupy": CUPY, "jax": JAX}


@pytest.mark.parametrize(("needs", "script"), SCRIPTS.items(), ids=SCRIPTS)
def test_framework(tmp_path, needs, script):
    if not importlib.util.find_spec(needs):
        pytest.skip(f"needs {needs}")
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "GPULAP_PREFIX": str(BUILDS[0])}
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=env, capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()
