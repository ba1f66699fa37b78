"""How long GPU work really takes: `gpulap.bench(fn)` for PyTorch, Triton and CuPy callables."""

from gpulap._library import Error
from gpulap._results import rows
from gpulap._timing import Session, Timing, bench, bench_all, do_bench
from gpulap._tracing import Trace, trace

__all__ = ["Error", "Session", "Timing", "Trace", "bench", "bench_all", "do_bench", "rows", "trace"]
