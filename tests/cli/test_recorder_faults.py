"""Programs that make recording hard, under the fake driver."""

import contextlib
import os
import shutil
import socket
import sqlite3
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import KERNELS, ROOT, counts, fake_driver, lacking

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")


def traced(faked, steps, *options, **settings):
    return faked.tables("trace", *options, faked.program, *steps.split(), **settings)


@pytest.fixture
def unchecked(faked):
    """LeakSanitizer fails in a process that has no descriptors left, or has changed its user."""
    faked.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    return faked


@pytest.fixture
def public(unchecked):
    """The same, installed where any user can read it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for part in "bin", "lib/gpulap", "fake":
            shutil.copytree(unchecked.build / part, folder / part, symlinks=True)
        unchecked.path, unchecked.program = folder / "bin/gpulap", folder / "fake/fake_program"
        unchecked.env |= fake_driver(folder)
        yield unchecked


@pytest.mark.parametrize(
    "steps",
    [
        "launch=100 no-descriptors launch=20000",
        "launch=100 close-all no-descriptors launch=10000 close-all launch=10000",
        "launch=100 close-all no-descriptors launch=20000 sleep=300 close-all",
    ],
)
def test_running_out_of_descriptors_loses_nothing(unchecked, steps):
    tables = traced(unchecked, steps)
    assert counts(tables) == {"tick": 20100} and not lacking(tables)
    assert counts(tables, "cuda_api_sum") == {"cudaLaunchKernel": 20100}


@pytest.mark.parametrize(
    "steps, code",
    [
        ("launch=10000", 0),
        ("launch=10000 kill", 137),
        ("launch=500000 close-all launch=1", 0),  # more than the backlog holds
        ("child push=a pop", 0),  # it never had a file
    ],
)
def test_a_lasting_lack_of_descriptors_is_named(unchecked, steps, code):
    tables = traced(unchecked, f"launch=1 close-all no-descriptors {steps}", code=code)
    assert "no file descriptor was free" in lacking(tables) and "disk" not in lacking(tables)


def test_the_programs_files_are_never_written_to(unchecked):
    steps = "launch=1 close-all open-everywhere=own launch=10000 close-all"
    tables = traced(unchecked, steps)
    assert counts(tables) == {"tick": 10001} and not lacking(tables)
    assert (unchecked.folder / "own").read_bytes() == b""


def test_each_cause_of_loss_is_named(unchecked):
    steps = "push=a " * 257 + "launch=1 close-all no-descriptors launch=10000"
    message = lacking(traced(unchecked, steps))
    assert "256 deep" in message and "no file descriptor" in message


@needs_root
def test_a_full_disk_is_named(faked):
    (faked.folder / "small").mkdir()
    mount = "mount -t tmpfs -o size=256k none small"
    in_namespace = ["unshare", "--mount", "sh", "-c"]
    if subprocess.run([*in_namespace, mount], cwd=faked.folder, check=False).returncode:
        pytest.skip("cannot mount a small file system")
    script = f'{mount} && "$0" trace -o small/run.gpulap "$1" launch=50000'
    words = [*in_namespace, script, faked.path, faked.program]
    done = subprocess.run(
        words, cwd=faked.folder, env=faked.env, capture_output=True, text=True, check=False
    )
    assert "the disk was full" in " ".join(done.stdout.split())


@needs_root
@pytest.mark.parametrize(
    "steps",
    [
        f"launch=100 user={NOBODY} launch=10000",
        f"launch=100 user={NOBODY} close-all launch=10000",
        f"user={NOBODY} launch=10100",
        f"push=a pop child user={NOBODY} close-all launch=10100",
        f"push=a pop user={NOBODY} child launch=10100",
        f"launch=100 user={NOBODY} close-all no-descriptors launch=5000 close-all launch=5000",
    ],
)
def test_a_change_of_user_loses_nothing(public, steps):
    tables = traced(public, steps)
    assert counts(tables) == {"tick": 10100} and not lacking(tables)


@needs_root
def test_another_users_loss_is_named(public):
    script = 'ulimit -f 200; exec "$0" "$@"'
    words = ["sh", "-c", script, public.program, f"user={NOBODY}", "launch=50000"]
    assert "file size limit" in lacking(public.tables("trace", *words))


def test_gpulap_opens_only_spool_files_and_only_for_its_run(faked):
    script = "echo $GPULAP_SERVER; read line"
    with faked.start("trace", "-o", "run", "sh", "-c", script, stdin=subprocess.PIPE) as process:
        first, second, _, name = process.stdout.readline().strip().split(":")
        key = int(first, 16), int(second, 16)

        def files_given(key, file):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
                connection.connect(f"\0gpulap-{name}".ljust(108, "\0"))
                connection.send(struct.pack("QQI96s96s4x", *key, 0, file, b""))
                files = socket.recv_fds(connection, 4, 1)[1]
            for descriptor in files:
                os.close(descriptor)
            return len(files)

        assert files_given(key, b"1-1.process") == 1
        assert files_given((key[0], key[1] ^ 1), b"1-2.process") == 0
        assert files_given(key, b"../1-3.process") == files_given(key, b"run") == 0
        (spool,) = faked.folder.glob("*.spool")
        modes = {path.name: path.stat().st_mode & 0o777 for path in [spool, *spool.glob("1-*")]}
        assert modes == {spool.name: 0o700, "1-1.process": 0o600}
        process.communicate("\n")


def together(faked, options, *processes, **settings):
    """The result of a run with a process for each text of steps."""
    script = " & ".join(f'"$0" {steps}' for steps in processes) + "; wait"
    return faked.result("trace", *options, "sh", "-c", script, faked.program, **settings)


def wall_ms(result):
    return result["context"]["wall_ns"] / 1e6


TRIGGERS = [
    pytest.param(["-c", "cudaProfilerApi"], "profiler=start", "profiler=stop", id="profiler"),
    pytest.param(["-p", "step"], "push=step", "pop", id="nvtx"),
]


@pytest.mark.parametrize("options, begin, end", TRIGGERS)
def test_one_process_opens_the_window_for_all(faked, options, begin, end):
    first = f"launch=1 await=up {begin} tell=go name=first launch=10 await=done {end} tell=over"
    second = "launch=1 tell=up await=go name=second launch=10 tell=done await=over launch=5"
    tables = together(faked, options, first, second)["tables"]
    assert counts(tables) == {"first": 10, "second": 10} and not lacking(tables)
    assert sorted(path.name for path in faked.folder.glob("trace*")) == ["trace1.gpulap"]


def test_opening_waits_until_the_others_record(faked):
    first = "await=up push=step tell=go await=done pop"  # it never starts CUDA
    second = "launch=1 tell=up await=go launch=10 tell=done"
    result = together(faked, ["-p", "step"], first, second, env={"FAKE_SLOW_ENABLE": 1})
    assert counts(result["tables"]) == {"tick": 10}


@pytest.mark.parametrize("options, begin, end", TRIGGERS)
def test_the_window_closes_with_the_last_range(faked, options, begin, end):
    first = f"launch=1 {begin} tell=open await=both {end} tell=left"
    second = f"await=open launch=1 {begin} tell=both await=left launch=2 {end} launch=4"
    assert counts(together(faked, options, first, second)["tables"]) == {"tick": 3}


@pytest.mark.parametrize("steps", ["push=step", "launch=1 push=step _exit=0"])
def test_a_range_ends_with_its_process(faked, steps):
    script = f'"$0" {steps}; "$0" launch=1 push=step launch=2 pop launch=4'
    tables = faked.tables("trace", "-p", "step", "sh", "-c", script, faked.program)
    assert counts(tables) == {"tick": 2}


def test_waiting_for_others_is_not_among_the_programs_calls(faked):
    if faked.build.name == "sanitized":
        pytest.skip("AddressSanitizer refuses other preloaded libraries")
    first, second = "await=up push=step pop tell=done", "launch=1 tell=up await=done"
    options, slow = ["-t", "osrt", "-p", "step"], {"FAKE_SLOW_ENABLE": 1}
    calls = counts(together(faked, options, first, second, env=slow)["tables"], "osrt_sum")
    assert calls["usleep"] > 0 and "nanosleep" not in calls


def test_a_child_cannot_end_its_parents_range(faked):
    steps = "push=step child launch=2 pop launch=4"
    assert counts(traced(faked, steps, "-p", "step")) == {"tick": 6}


def test_a_killed_process_is_waited_for_only_once(faked):
    script = '"$0" launch=1 kill; "$0" ' + "launch=1 push=step launch=1 pop " * 20
    began = time.monotonic()
    tables = faked.tables("trace", "-p", "step", "sh", "-c", script, faked.program)
    assert counts(tables) == {"tick": 20} and time.monotonic() - began < 10


@needs_root
def test_the_window_is_shared_with_another_user(public):
    first = "push=step tell=open await=done pop"
    second = f'"$0" await=open; "$0" user={NOBODY} launch=10; "$0" tell=done'
    script = f'"$0" {first} & {second}; wait'
    tables = public.tables("trace", "-p", "step", "sh", "-c", script, public.program)
    assert counts(tables) == {"tick": 10}


@pytest.mark.parametrize("options, begin, end", TRIGGERS)
@pytest.mark.parametrize("ending", ["{end} sleep=400", "", "kill"])
def test_a_window_has_its_true_length(faked, options, begin, end, ending):
    steps = f"launch=1 sleep=400 {begin} sleep=150 launch=1 sleep=150 {ending.format(end=end)}"
    result = faked.result("trace", *options, faked.program, *steps.split(), code=None)
    assert 300 <= wall_ms(result) < 700
    assert faked.result("report", "trace1.gpulap")["context"] == result["context"]


def test_a_timed_window_has_its_true_length(faked):
    steps = ["launch=1", "sleep=400", "push=outlasts", "launch=2", "sleep=700", "pop", "launch=4"]
    result = faked.result("trace", "--delay", "0.3", "--duration", "0.6", faked.program, *steps)
    assert counts(result["tables"]) == {"tick": 2} and wall_ms(result) == 600

    ends_early = faked.result("trace", "--duration", "60", faked.program, "launch=1", "sleep=200")
    assert 200 <= wall_ms(ends_early) < 10_000


def test_ranges_outside_the_time_limits_are_no_part_of_the_window(faked):
    steps = ["push=step", "pop", "sleep=900", "push=step", "sleep=100", "pop"]
    result = faked.result("trace", "-p", "step", "--delay", "0.4", faked.program, *steps)
    assert 100 <= wall_ms(result) < 450


@pytest.fixture
def payloads(faked):
    program = faked.program.with_name("fake_payloads")
    if not program.exists():
        pytest.skip("this toolkit lacks NVTX's payload extension")
    return program


def test_events_with_payloads_are_named_and_ended(faked, payloads):
    tables = faked.tables("trace", payloads)
    names = [
        "set-up",
        "started",
        "attached",
        "pointer",
        "fixed",
        "packed",
        "nested",
        "offset",
        "schema",
        "short",
    ]
    assert counts(tables, "nvtx_sum") == {f"Lib:{name}": 1 for name in names}
    assert max(row["Max (ns)"] for row in tables["nvtx_sum"]) < 250_000_000
    assert not lacking(tables)

    faked("export", "trace1.gpulap", "-o", "run.sqlite")
    with contextlib.closing(sqlite3.connect(faked.folder / "run.sqlite")) as database:
        marks = database.execute("SELECT text FROM NVTX_EVENTS WHERE eventType = 34").fetchall()
    assert marks == [("marked",)]


def test_a_range_with_payloads_opens_the_window(faked, payloads):
    assert counts(faked.tables("trace", "-p", "fixed@Lib", payloads), "nvtx_sum") == {
        "Lib:fixed": 1
    }


def test_deferred_events_are_said_to_be_missing(faked, payloads):
    assert "times of their own" in lacking(faked.tables("trace", payloads, "deferred"))


@pytest.fixture(scope="module", params=["-arch=sm_90", "-arch=sm_75 -G"])
def launching_module(request, tmp_path_factory):
    cubin = tmp_path_factory.mktemp("module") / "child_kernels.cubin"
    source = ROOT / "tests" / "gpu" / "programs" / "child_kernels.cu"
    nvcc = Path(shutil.which("nvcc")).resolve()
    flags = [*request.param.split(), "-rdc=true", "-dlink", "-cubin", f"-L{nvcc.parents[1]}/lib"]
    subprocess.run([nvcc, *flags, "-o", cubin, source, "-lcudadevrt"], check=True)
    return cubin


@pytest.mark.parametrize(
    "symbol, name",
    [
        ("_Z6parentPi", "parent"),
        ("_Z12through_callPi", "through_call"),
    ],
)
def test_a_kernel_that_can_launch_is_named(faked, launching_module, symbol, name):
    tables = traced(faked, f"launch=1 module={launching_module} name={symbol} launch=2")
    assert lacking(tables).count(f"{name} can launch") == 1

    faked("export", "trace1.gpulap", "-o", "run.sqlite")
    assert lacking(faked.tables("report", "run.sqlite")) == lacking(tables)


@pytest.mark.parametrize("flag", ["-O3", "-G"])
def test_a_kernel_that_can_launch_a_graph_is_named(faked, flag):
    words = ["nvcc", flag, "-arch=sm_90", "-cubin", "-o", "a.cubin", KERNELS / "graph_launcher.cu"]
    subprocess.run(words, cwd=faked.folder, check=True)
    steps = "launch=1 module=a.cubin name=_Z14graph_launcherP14CUgraphExec_st launch=1"
    assert "graph_launcher can launch" in lacking(traced(faked, steps))


def test_other_kernels_of_the_module_raise_no_warning(faked, launching_module):
    kernels = "name=_Z5childPi launch=1 name=_Z9childlessPi launch=1"
    tables = traced(faked, f"launch=1 module={launching_module} {kernels}")
    assert len(counts(tables)) == 3 and not lacking(tables)


def test_children_that_cupti_reports_are_recorded(faked):
    assert counts(traced(faked, "launch=1 device-launch=inner")) == {"tick": 1, "inner": 1}
