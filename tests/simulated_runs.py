"""Runs a made-up program on a model of a host and its GPU, and saves what a tracer would see.

The model knows which stream or event each wait is for, and the trace does not. So the time that a
program gains when it is run again in a mended form is a truth that gpulap has to work out.
Times are in microseconds.
"""

import contextlib
import random
from collections import defaultdict

from databases import CALLS, COPIES, KERNELS, NVTX, global_id, write_database

CALL, LATENCY, GAP, WAKE = 4, 7, 1, 3
TRACING = 2  # of each launch's time on the host, which an untraced run does not have
QUEUE_DEPTH = 1000
SAMPLES = "GPULAP_SAMPLES"
UP, DOWN = 1, 2
PAGEABLE, PINNED, DEVICE = 0, 1, 2
BYTES_PER_US = {PAGEABLE: 8_000, PINNED: 50_000}


class Rank:
    """One process. Its threads take turns, so they share a clock."""

    def __init__(self, number=0, seed=1, traced=True):
        self.number, self.pid, self.thread = number, 100 + number, 0
        self.random, self.traced = random.Random(seed + 1000 * number), traced
        self.now, self.streams, self.queued = 1000.0, defaultdict(float), []
        self.tables, self.line = defaultdict(list), 0

    def add(self, table, start, end, **columns):
        self.tables[table].append({"start": round(start * 1e3), "end": round(end * 1e3), **columns})

    def noisy(self, us):
        return us * self.random.uniform(0.99, 1.01)

    def host(self, us):
        self.now += self.noisy(us)

    def sampled_host(self, us, line):
        start = self.now + 1
        self.host(us)
        thread = global_id(self.pid, self.pid + self.thread)
        self.add(SAMPLES, start, self.now, globalTid=thread, gpulapFrame=line)

    def call(self, name, us=CALL, until=0, result=0):
        start = self.now + 1
        self.now = max(start + us, until)
        self.add(
            CALLS,
            start,
            self.now,
            nameId=name,
            correlationId=len(self.tables[CALLS]) + 1,
            globalTid=global_id(self.pid, self.pid + self.thread),
            returnValue=result,
            gpulapFrame=self.line,
        )

    def enqueue(self, call, stream):
        """Makes the call, and returns when its work can start."""
        room = self.queued[-QUEUE_DEPTH] if len(self.queued) >= QUEUE_DEPTH else 0
        self.call(call, CALL + TRACING * self.traced, until=room)
        self.queued.append(max(self.now + LATENCY - CALL, self.streams[stream] + GAP))
        return self.queued[-1]

    def work(self, table, start, end, stream, **columns):
        self.streams[stream] = end
        ids = {"correlationId": len(self.tables[CALLS]), "globalPid": global_id(self.pid)}
        self.add(table, start, end, streamId=stream, deviceId=self.number, **ids, **columns)

    def run(self, name, start, end, stream, blocks=1000, graph=0):
        grid = {"gridX": blocks, "gridY": 1, "gridZ": 1}
        self.work(KERNELS, start, end, stream, demangledName=name, graphId=graph, **grid)

    def launch(self, name, us, stream=7, blocks=1000):
        start = self.enqueue("cudaLaunchKernel", stream)
        self.run(name, start, start + self.noisy(us), stream, blocks)

    def launch_graph(self, kernels, stream=7):
        start = self.enqueue("cudaGraphLaunch", stream)
        for name, us in kernels:
            self.run(name, start, start + us, stream, graph=1)
            start += us + 0.2

    def copy(self, direction, size, memory=PINNED, stream=7):
        start = self.enqueue("cudaMemcpyAsync", stream)
        end = start + 1 + size / BYTES_PER_US[memory]
        source, target = (memory, DEVICE) if direction == UP else (DEVICE, memory)
        self.work(
            COPIES,
            start,
            end,
            stream,
            bytes=size,
            copyKind=direction,
            srcKind=source,
            dstKind=target,
        )
        if memory == PAGEABLE:
            self.now = end + WAKE
            self.tables[CALLS][-1]["end"] = round(self.now * 1e3)

    def sync(self, stream=7):
        self.call("cudaStreamSynchronize", until=self.streams[stream] + WAKE)

    def sync_device(self, name="cudaDeviceSynchronize", us=WAKE):
        self.call(name, us, until=max(self.streams.values()) + us)

    def poll(self, stream=7):
        while self.now < self.streams[stream]:
            self.call("cudaStreamQuery", result=600)
        self.call("cudaStreamQuery")

    def item(self):
        self.copy(DOWN, 4)
        self.sync()

    def record(self, stream=7):
        self.call("cudaEventRecord", 1)
        return self.streams[stream]

    def wait(self, stream, event):
        self.call("cudaStreamWaitEvent", 1)
        self.streams[stream] = max(self.streams[stream], event)

    def sync_event(self, event):
        self.call("cudaEventSynchronize", until=event + WAKE)

    @contextlib.contextmanager
    def range(self, name):
        start = self.now
        yield
        self.add(NVTX, start, self.now + 0.5, text=name, globalTid=global_id(self.pid, self.pid))

    @contextlib.contextmanager
    def on_helper_thread(self):
        self.host(120)
        self.thread = 1
        yield
        self.thread = 0
        self.host(120)

    def end(self):
        return max([self.now, *self.streams.values()])


def all_reduce(ranks, us, stream=20):
    for rank in ranks:
        rank.wait(stream, rank.record())
    starts = [rank.enqueue("cudaLaunchKernel", stream) for rank in ranks]
    for rank, start in zip(ranks, starts, strict=True):
        rank.run("ncclDevKernel_AllReduce", start, max(starts) + us, stream, blocks=24)


def save(path, *ranks, calls=True, file="train.py"):
    """A call's `line` becomes a stack of one frame, in that file."""
    names, tables = {"main": 0, file: 1}, defaultdict(list)
    for rank in ranks:
        for table, rows in rank.tables.items():
            for row in rows if calls or table != CALLS else []:
                texts = {key: row[key] for key in ("nameId", "demangledName") if key in row}
                ids = {key: names.setdefault(text, len(names)) for key, text in texts.items()}
                tables[table].append({**row, **ids})

    with_lines = tables.get(CALLS, []) + tables.get(SAMPLES, [])
    for line in sorted({row["gpulapFrame"] for row in with_lines} - {0}):
        frame = {"id": line, "functionId": 0, "fileId": 1, "line": line, "kind": 1}
        tables["GPULAP_FRAMES"].append(frame)
    gpus = [{"id": rank.number, "name": "H100", "smCount": 132} for rank in ranks]
    return write_database(path, list(names), TARGET_INFO_GPU=gpus, **tables)


def simulate(program, ranks=1, seed=1, traced=True, **settings):
    group = [Rank(number, seed, traced) for number in range(ranks)]
    program(*group, **settings)
    for rank in group:
        rank.sync_device()
    return group


def true_saving_ns(program, slow, mended, **options):
    """`slow` and `mended` are the program's settings."""
    before, after = (
        max(rank.end() for rank in simulate(program, **options, **form)) for form in (slow, mended)
    )
    return (before - after) * 1e3
