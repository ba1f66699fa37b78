"""Callables timed by libgpulap's engine."""

from __future__ import annotations

import ctypes
import math
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from gpulap._frameworks import current_stream, jax_stream
from gpulap._library import (
    CCase,
    COptions,
    CSustained,
    CTiming,
    Error,
    Work,
    check,
    context_id,
    library,
)

Function = Callable[[], object]
Cache = Literal["cold", "hot"]
_CACHES = ("cold", "hot")
_MIN_CALLS = 13  # the library's, and the first call that is made here
_MAX_SHARED_USES = 1000


@dataclass(frozen=True)
class Timing:
    """The work's own duration on the GPU. `pandas.DataFrame` takes a list of these."""

    name: str
    median_ns: float
    ci_low_ns: float
    ci_high_ns: float
    mean_ns: float
    samples: int
    cache: Cache
    throttled: int | None  # samples taken while power or heat held the clocks down
    noisy: bool  # the budget ran out before the interval was tight
    ungated: bool  # the work waits for the GPU, so its time includes the host's share
    contended: bool  # the GPU is in use by other work, which may have cut into samples
    quantiles_ns: tuple[float, ...] = field(repr=False)  # evenly, from the fastest to the slowest
    host_ns: float = math.nan  # what one call takes on the host
    # With `sustain_s`: the time in a long loop, the GPU's power then, and its energy for each call.
    sustained_ns: float | None = None
    watts: float | None = None
    joules: float | None = None

    def doubts(self) -> list[str]:
        """Why the time may mislead."""
        reasons = [
            (self.ungated, "the work waits for the GPU, so the host's time is included"),
            (self.contended, "the GPU is in use by other work"),
            (self.throttled, "power or heat held the GPU's clocks down"),
            (self.noisy, "the times were too noisy for a tight interval"),
        ]
        return [text for applies, text in reasons if applies]

    def beats(self, other: Timing) -> bool:
        """Whether this is faster beyond doubt. If neither beats the other, they are tied."""
        return self.ci_high_ns < other.ci_low_ns

    def quantile_ns(self, fraction: float) -> float:
        if not 0 <= fraction <= 1:
            raise ValueError(f"a quantile lies between 0 and 1, which {fraction} does not")
        steps = len(self.quantiles_ns) - 1
        below = min(int(fraction * steps), steps - 1)
        low, high = self.quantiles_ns[below : below + 2]
        return low + (high - low) * (fraction * steps - below)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _timing(name: str, cache: Cache, found: CTiming, loop: CSustained) -> Timing:
    return Timing(
        name=name,
        median_ns=found.median_ns,
        ci_low_ns=found.ci_low_ns,
        ci_high_ns=found.ci_high_ns,
        mean_ns=found.mean_ns,
        samples=found.samples,
        cache=cache,
        throttled=found.throttled if found.throttled >= 0 else None,
        noisy=bool(found.noisy),
        ungated=bool(found.ungated),
        contended=bool(found.contended),
        quantiles_ns=tuple(found.quantiles_ns),
        host_ns=found.host_ns,
        sustained_ns=_known(loop.median_ns),
        watts=_known(loop.watts),
        joules=_known(loop.joules),
    )


def _callback(function: Function | None, raised: list[BaseException]) -> Any:
    """A C callback that keeps exceptions, which ctypes would print and drop.

    A Ctrl-C that comes while C code runs is raised as soon as Python code runs again. In a plain
    function that would be before its `try`, and ctypes would drop it. So the callback resumes a
    generator instead, which is always paused inside its `try`. Each resumption makes one call, and
    yields the status for C.
    """

    def calls(call: Function) -> Iterator[int]:
        try:
            yield 0
            while not raised:
                call()
                yield 0
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)
        while True:
            yield 1

    if not function:
        return Work()
    generator = calls(function)
    next(generator)
    return Work(generator.__next__)


class Session:
    """Keeps the timings of one GPU, to save them for `gpulap report`, `export` and `compare`."""

    def __init__(self) -> None:
        self._handle = library().gpulap_open()
        self._finalizer = weakref.finalize(self, library().gpulap_close, self._handle)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._finalizer()

    def _open_handle(self) -> int:
        if not self._finalizer.alive:
            raise Error("the session is closed")
        return int(self._handle or 0)

    def bench_all(
        self,
        functions: Mapping[str, Function],
        *,
        cache: Cache = "cold",
        restore: Function | None = None,
        stream: int | None = None,
        precision: float = 0,
        budget_s: float = 0,
        calls: int = 0,
        sustain_s: float = 0,
    ) -> list[Timing]:
        """Times the functions, sampled in turn so that they can be compared.

        Each is called many times, and may launch on any stream; `stream`, by default PyTorch's or
        CuPy's current one, is the one that is timed most exactly. `restore` runs before every call,
        untimed, to reset what they change in place.
        Sampling stops when half the interval is `precision` times the median, or after `budget_s`
        for each function; 0 takes the default. `calls` fixes how often each is called instead, as
        collectives need. `sustain_s` also runs each in a loop for that long.
        """
        if cache not in _CACHES:
            raise ValueError(f"cache is 'cold' or 'hot', not {cache!r}")
        if calls and calls < _MIN_CALLS:
            raise ValueError(f"calls must be {_MIN_CALLS} at least, since the first are not timed")

        # A first call compiles what it needs, and makes its GPU the current one.
        jax_streams = set()
        for function in functions.values():
            if restore:
                restore()
            jax_streams.add(jax_stream(function()))

        # JAX follows its work with a callback on another stream, which takes tens of microseconds.
        if len(jax_streams) > 1:
            raise Error("JAX's functions cannot take turns with others; time them apart")
        of_jax = next(iter(jax_streams), None)
        if stream is None:
            stream = of_jax or current_stream()

        raised: list[BaseException] = []
        cases = (CCase * len(functions))()
        for case, (name, function) in zip(cases, functions.items()):  # noqa: B905
            case.name = name.encode(errors="backslashreplace")
            case.launch, case.restore = _callback(function, raised), _callback(restore, raised)
        loops = (CSustained * len(cases))()
        options = COptions(
            size=ctypes.sizeof(COptions),
            cache=_CACHES.index(cache),
            stream=stream,
            precision=precision,
            budget_s=budget_s,
            calls=calls and calls - 1,
            sustain_s=sustain_s,
            sustained=loops,
            one_stream=of_jax is not None,
        )

        found = (CTiming * len(cases))()
        status = library().gpulap_bench_cases(
            self._open_handle(), cases, len(cases), options, found
        )
        if raised:
            raise raised[0]
        check(status)

        return [_timing(name, cache, found[i], loops[i]) for i, name in enumerate(functions)]

    def bench(self, function: Function, name: str | None = None, **options: Any) -> Timing:
        """Times one function. The options are those of `bench_all`."""
        name = name or getattr(function, "__name__", None) or type(function).__name__
        return self.bench_all({name: function}, **options)[0]

    def save(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        check(library().gpulap_save(self._open_handle(), os.fsencode(path), replace))


class _Borrower(Session):
    """Uses one lasting session for each CUDA context, since opening one takes milliseconds."""

    _lasting: ClassVar[dict[int, tuple[Session, int]]] = {}  # each with the count of its uses

    def _open_handle(self) -> int:
        context = context_id()
        if context is None:
            return super()._open_handle()

        # A session keeps its timings, so it is replaced now and then.
        session, uses = self._lasting.get(context, (None, 0))
        if not session or uses >= _MAX_SHARED_USES:
            session, uses = Session(), 0
            session._finalizer.atexit = False  # its context may be gone by then
        self._lasting[context] = (session, uses + 1)
        self._borrowed = session  # so that another thread cannot close it meanwhile
        return session._open_handle()


def bench(function: Function, name: str | None = None, **options: Any) -> Timing:
    """Times the GPU work that `function` launches. The options are those of `Session.bench_all`."""
    with _Borrower() as session:
        return session.bench(function, name, **options)


def bench_all(functions: Mapping[str, Function], **options: Any) -> list[Timing]:
    """Times several functions, sampled in turn so that they can be compared."""
    with _Borrower() as session:
        return session.bench_all(functions, **options)


def do_bench(
    fn: Function,
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: Literal["min", "max", "mean", "median", "all"] = "mean",
    *,
    calls: int = 0,
) -> float | list[float]:
    """Stands in for `triton.testing.do_bench`, and answers in milliseconds.

    `warmup` is ignored, since the warm-up ends when the times are stable, and `rep` is the most
    milliseconds to spend. "all" gives 33 evenly spaced quantiles for the samples. `calls` fixes how
    often `fn` is called, as collectives need. It warns of a time that may mislead.
    """
    fractions = {"min": 0, "median": 0.5, "max": 1}
    if return_mode not in (*fractions, "mean", "all"):
        raise ValueError(f"return_mode is min, max, mean, median or all, not {return_mode!r}")
    tensors = [] if grad_to_none is None else list(grad_to_none)

    def drop_gradients() -> None:
        for tensor in tensors:
            tensor.grad = None

    timing = bench(fn, restore=drop_gradients if tensors else None, budget_s=rep / 1e3, calls=calls)
    for doubt in timing.doubts():
        warnings.warn(f"gpulap.do_bench: {doubt}", RuntimeWarning, stacklevel=2)

    if quantiles is not None:
        chosen = [timing.quantile_ns(fraction) / 1e6 for fraction in quantiles]
        return chosen[0] if len(chosen) == 1 else chosen
    if return_mode == "all":
        return [ns / 1e6 for ns in timing.quantiles_ns]
    if return_mode == "mean":
        return timing.mean_ns / 1e6
    return timing.quantile_ns(fractions[return_mode]) / 1e6
