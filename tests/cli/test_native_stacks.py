"""The stacks of C and C++ programs, from real compilers, under the fake driver."""

import platform
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILDS, EXAMPLES, ROOT, Gpulap, fake_driver, summary

SOURCES = ROOT / "tests" / "fake" / "native"
FAKE = BUILDS[0] / "fake"
FAKES = [FAKE / "libcuda.so", FAKE / "libcupti.so"]
SETTINGS = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILDS[0] / "CMakeCache.txt").read_text(), re.M))
NVCC = [SETTINGS["NVCC"], "-std=c++17", f"-L{Path(SETTINGS['NVCC']).parent.parent}/lib"]
TABLES = ["-r", "summary,line_sum,call_tree,findings"]
ROUNDS = 50


def run(*words, folder=None):
    subprocess.run(list(map(str, words)), check=True, cwd=folder)


@pytest.fixture
def gpulap(tmp_path, cache, request):
    """The plain build, unless a test asks for each: only sanitized programs can load the other."""
    gpulap = Gpulap(getattr(request, "param", BUILDS[0]), tmp_path, cache)
    gpulap.env |= fake_driver(BUILDS[0])
    return gpulap


each_build = pytest.mark.parametrize("gpulap", BUILDS, ids=lambda b: b.name, indirect=True)


def build(gpulap, *flags, source="frames.c", name="app", compiler="gcc"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    if gpulap.build != BUILDS[0]:
        flags = (*flags, "-fsanitize=address,undefined")
    run(compiler, *flags, SOURCES / source, *FAKES, "-pthread", "-ldl", "-o", gpulap.folder / name)
    return f"./{name}"


def trace(gpulap, *words, **options):
    return gpulap.tables("trace", "-f", "-o", "run.gpulap", *TABLES, *words, **options)


def markers(source):
    """The comment that ends each line, by its number."""
    return ["", *(line.partition("// ")[2] for line in (SOURCES / source).read_text().splitlines())]


def stacks(tables, kinds=("user",)):
    """The launches of each stack, which is spelled as its functions from the outermost."""
    found, path = Counter(), []
    for row in tables["call_tree"]:
        path[row["depth"] :] = [row]
        if row["kind"] == "gpu":
            found[" ".join(r["function"] for r in path if r["kind"] in kinds)] += row["launches"]
    return found


def by_function(tables):
    found = Counter()
    for row in tables["line_sum"]:
        found[row["function"]] += row["launches"]
    return found


FRAMES = {
    "main run_frames inlined": ROUNDS,
    "main run_frames with_alloca leaf": ROUNDS,
    "main run_frames shifted realigned leaf": ROUNDS,
    "main run_frames" + " recursive" * 4: ROUNDS // 2,
    "coroutine leaf": ROUNDS,
    "main run_frames signalled on_signal": ROUNDS,
    "in_thread": 4 * ROUNDS,
}


def check_frames(tables):
    found = stacks(tables)
    deepest = max(found, key=len)
    assert found == {**FRAMES, deepest: ROUNDS // 2}
    assert set(deepest.split()) == {"recursive"}
    assert 230 < len(deepest.split()) < 256

    names = markers("frames.c")
    lines = {names[row["line"]] for row in tables["line_sum"]}
    assert lines == {"leaf", "inlined", "recursive", "thread", "handler"}
    assert all(row["gpu_ns"] == row["line"] * row["launches"] for row in tables["line_sum"])
    assert "-g" not in summary(tables)


@each_build
@pytest.mark.parametrize("flags", ["-g", "-O2 -g", "-O2 -gdwarf-4 -gz -no-pie"])
def test_hard_frames_get_their_whole_stack(gpulap, flags):
    tables = trace(gpulap, build(gpulap, *flags.split()))
    check_frames(tables)
    assert {row["file"] for row in tables["line_sum"]} == {"frames.c"}
    assert gpulap.tables("report", "run.gpulap", *TABLES) == tables


def test_memory_gets_the_line_that_allocated_it(gpulap):
    rows = trace(gpulap, "-r", "memory_sum", build(gpulap, "-O2", "-g"))["memory_sum"]
    assert [markers("frames.c")[row["line"] or 0] for row in rows] == ["memory"]


def test_clang_needs_no_table_of_addresses(gpulap):
    check_frames(trace(gpulap, build(gpulap, "-O2", "-g", compiler="clang")))


@each_build
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_stack_that_leads_nowhere_ends_there(gpulap):
    tables = trace(gpulap, build(gpulap, "-O2", "-g"), "assembly")
    assert stacks(tables, ("user", "library")) == {
        "on_stack leaf": 2 * ROUNDS,
        "main run_assembly by_rbx leaf": ROUNDS,
    }


@each_build
def test_a_library_in_the_place_of_another_gets_its_own_frames(gpulap):
    sizes = {"first": 256, "other": 2048}
    plugins = [
        build(
            gpulap,
            *f"-O2 -g -shared -fPIC -DNAME={n} -DBYTES={b}".split(),
            source="plugin.c",
            name=n,
        )
        for n, b in sizes.items()
    ]
    tables = trace(gpulap, build(gpulap, "-O2", "-g"), "plugins", *plugins * 3)
    assert stacks(tables) == {f"main run_plugins work {name}": 3 * ROUNDS for name in sizes}
    times = {row["function"]: row["gpu_ns"] for row in tables["line_sum"]}
    assert times == {name: 3 * ROUNDS * size for name, size in sizes.items()}


def test_a_fork_during_a_walk_leaves_the_child_free_to_load_libraries(gpulap):
    assert by_function(trace(gpulap, build(gpulap, "-O2"), "forks")).keys() == {"leaf"}


@pytest.mark.parametrize(
    ("path", "flags"),
    [("libcublas.so.13", "-g"), ("env/site-packages/fast.so", "-g"), ("libprebuilt.so", "-g0")],
)
def test_a_librarys_work_counts_for_the_line_that_called_it(gpulap, path, flags):
    (gpulap.folder / path).parent.mkdir(parents=True, exist_ok=True)
    words = [flags, "-shared", "-fPIC", "-DNAME=inner"]
    plugin = build(gpulap, *words, source="plugin.c", name=path)
    tables = trace(gpulap, build(gpulap, "-g"), "plugins", plugin)
    assert [markers("frames.c")[row["line"]] for row in tables["line_sum"]] == ["plugin"]
    assert stacks(tables, ("library",)) == {"work inner": ROUNDS}


@each_build
def test_without_lines_functions_are_named_and_the_fix_is_told_once(gpulap):
    program = build(gpulap, "-O2")
    tables = trace(gpulap, "sh", "-c", f"{program}; {program}")
    assert by_function(tables)["leaf"] == 2 * 3 * ROUNDS
    assert {(row["file"], row["line"]) for row in tables["line_sum"]} == {("app", None)}
    assert summary(tables).count("Build app with -g") == 1


@each_build
def test_a_stripped_program_is_named_as_a_whole(gpulap):
    tables = trace(gpulap, build(gpulap, "-O2", "-s"))
    assert by_function(tables) == {"app": 10 * ROUNDS}
    assert "app is stripped" in summary(tables)
    assert stacks(tables)["app"] == 9 * ROUNDS  # a signal handler has libc beneath it


def test_of_a_stripped_library_the_exported_function_is_named(gpulap):
    words = ["-s", "-shared", "-fPIC", "-DNAME=inner"]
    plugin = build(gpulap, *words, source="plugin.c", name="libmine.so")
    assert by_function(trace(gpulap, build(gpulap), "plugins", plugin)) == {"work": ROUNDS}


def test_a_static_cuda_library_without_lines_ends_at_its_entry(gpulap):
    tables = trace(gpulap, build(gpulap, "-Drun_frames=cublasSgemm_v2"))
    assert by_function(tables)["main"] == 5 * ROUNDS - ROUNDS // 2  # the deepest do not reach it


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_program_that_was_rebuilt_gives_no_wrong_lines(gpulap, build_id):
    program = build(gpulap, "-g", f"-Wl,--build-id={build_id}")
    check_frames(trace(gpulap, program))

    other = build(gpulap, "-O2", "-g", f"-Wl,--build-id={build_id}", name="other")
    tables = trace(gpulap, "sh", "-c", f"{program}; mv {other} {program}")
    assert by_function(tables) == {"app": 10 * ROUNDS}
    assert "was changed" in summary(tables)


@each_build
def test_the_spool_of_a_killed_gpulap_has_lines(gpulap):
    script = f"{build(gpulap, '-O2', '-g')}; kill -9 $PPID"
    gpulap("trace", "-o", "run.gpulap", "sh", "-c", script, code=-9)
    check_frames(gpulap.tables("report", "run.gpulap.spool", *TABLES))


def test_a_saved_trace_has_paths_from_the_working_folder_only(gpulap):
    shutil.copytree(SOURCES.parent, gpulap.folder / "src")
    (gpulap.folder / "bin").mkdir()
    run("gcc", "-g", "../src/native/frames.c", *FAKES, "-o", "app", folder=gpulap.folder / "bin")
    tables = trace(gpulap, gpulap.folder / "bin" / "app")
    assert {row["file"] for row in tables["line_sum"]} == {"src/native/frames.c"}

    saved = (gpulap.folder / "run.gpulap").read_bytes()
    raw = subprocess.check_output(BUILDS[0] / "fuzz" / "unpack_trace", input=saved)
    assert b"src/native/frames.c" in raw
    for folder in (gpulap.folder.name, str(ROOT), "/usr/", "/lib/", "libgpulap", "libcupti"):
        assert folder.encode() not in raw


def test_the_option_chooses_the_kind_of_frames(gpulap):
    program = build(gpulap, "-g")
    assert not trace(gpulap, "--stacks", "python", program)["call_tree"]
    assert not trace(gpulap, "--stacks", "none", program)["call_tree"]

    script = [sys.executable, "-c", "from fake_gpu import *; start(); launch(1)"]
    env = {"PYTHONPATH": SOURCES.parent}
    assert stacks(trace(gpulap, *script, env=env)) == {"<module>": 1}
    (stack,) = stacks(trace(gpulap, "--stacks", "native", *script, env=env), ("user", "library"))
    assert "ffi_call" in stack
    assert "<module>" not in stack


@pytest.mark.parametrize("flags", ["-g", "-O2 -g", "-O0", "-O2"])
def test_nvccs_stubs_and_the_toolkits_headers_are_passed_over(gpulap, flags):
    run("gcc", "-c", SOURCES / "runtime.c", folder=gpulap.folder)
    words = [*flags.split(), "-cudart=none", SOURCES / "launches.cu", "runtime.o", *FAKES]
    run(*NVCC, *words, "-o", "app", folder=gpulap.folder)
    tables = trace(gpulap, "./app")

    found = stacks(tables)
    (in_lambda,) = (stack for stack in found if "lambda" in stack)
    assert found == {
        "main cudaPrepare": 1,
        "main launch_all": 4,
        "main scale": 1,
        "main use_thrust": 1,
        "main use_pointer": 4,
        in_lambda: 1,
    }
    assert not [row for row in tables["call_tree"] if "_stub_" in row["function"]]

    names = markers("launches.cu")
    marked = {number for number, name in enumerate(names) if name and name[-1] != "."}
    marked = {number for number in marked if not names[number].startswith("namespace")}
    assert {row["line"] for row in tables["line_sum"]} == (marked if "-g" in flags else {None})


@pytest.mark.parametrize("flags", ["-g", "-O2 -g", "-O2"])
def test_the_real_static_runtime_is_passed_over(gpulap, flags):
    sources = [SOURCES / "first_call.c", SOURCES.parent / "driver.c"]
    words = [
        "-shared",
        "-fPIC",
        "-Wl,-z,nodelete",
        f"-I{SETTINGS['CUDA_INCLUDE']}",
        *sources,
        FAKES[1],
    ]
    run("gcc", *words, "-o", "libcuda.so.1", folder=gpulap.folder)
    run(*NVCC, *flags.split(), EXAMPLES / "matrix_sum.cu", "-o", "app", folder=gpulap.folder)
    tables = trace(gpulap, "sh", "-c", "LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH ./app; true")

    assert stacks(tables) == {"main": 1}
    (passed_over,) = stacks(tables, ("library",))
    assert "cudaHostAlloc" in passed_over
    assert "libcudart_static" not in passed_over
    if "-g" in flags:
        lines = (EXAMPLES / "matrix_sum.cu").read_text().splitlines()
        assert "cudaMallocHost" in lines[tables["line_sum"][0]["line"] - 1]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there are slots known")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@each_build
def test_idle_time_gets_the_call_that_the_host_was_in(gpulap, level):
    tables = trace(gpulap, "-r", "idle_sum", build(gpulap, level, "-g"), "stalls")
    times = {markers("frames.c")[row["line"]]: row["idle_ns"] for row in tables["idle_sum"]}
    assert min(times["loads"], times["computes"]) > sum(times.values()) / 5, times

    found = [row["line"] for row in tables["findings"] if row["rule"] == "gpu-idle"]
    assert found and {markers("frames.c")[line] for line in found} <= {"loads", "computes"}
