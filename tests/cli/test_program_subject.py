"""What is said about a program's launches, on a driver that runs no kernel."""

import pytest


@pytest.fixture
def on_fake(gpulap):
    folder = gpulap.build / "fake-capture"
    fake = {"LD_LIBRARY_PATH": folder, "GPULAP_CUPTI": folder / "libcuda.so.1"}

    def run(*words, code, env=None):
        words = [folder / word if word == "capture_app" else word for word in words]
        return gpulap(*words, code=code, env={**fake, **(env or {})})

    return run


@pytest.mark.parametrize("command", ["bench", "explain"])
def test_a_kernel_never_launched_lists_those_that_were(on_fake, command):
    done = on_fake(command, "-k", "sum2d", "--", "capture_app", code=2)
    assert done.stdout == "ran to its end\n"
    assert "never launched 'sum2d'" in done.stderr
    assert "broadcast(int*)" in done.stderr and "wide_loads(float4*)" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-k", "broadcast", "--launch", 4, "--", "capture_app"], "only 3 times"),
        (["--launch", 0, "--", "capture_app"], "--launch"),
        (["--with", "missing.cu", "--", "capture_app"], "cannot read missing.cu"),
        (["--", "./missing"], "no such program"),
        (["--", "true"], "launched no kernel"),
        (["--", "sh", "-c", "exit 7"], "exit code 7"),
    ],
)
def test_bad_input_names_its_cause(on_fake, words, message):
    assert message in on_fake("bench", *words, code=2).stderr


def test_another_profiler_is_named_and_the_program_runs_on(on_fake):
    done = on_fake("bench", "--", "capture_app", code=3, env={"FAKE_TAKEN": 1})
    assert done.stdout == "ran to its end\n"
    assert "another profiler" in done.stderr


def test_an_edited_file_is_compiled_before_the_program_runs(gpulap, on_fake):
    (gpulap.folder / "edited.cu").write_text("__global__ void broadcast(int *out) { oops; }\n")
    done = on_fake("bench", "--with", "edited.cu", "--arch", "sm_90", "--", "capture_app", code=2)
    assert done.stdout == ""
    assert "edited.cu(1)" in done.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("__global__ void broadcast(int *out, int n) {}", "does not take the arguments"),
        ("__global__ void other(int *out) {}", "has no kernel named like"),
    ],
)
def test_an_edited_kernel_must_fit_the_programs(gpulap, on_fake, source, message):
    (gpulap.folder / "edited.cu").write_text(source)
    done = on_fake("bench", "--with", "edited.cu", "--arch", "sm_90", "--", "capture_app", code=2)
    assert message in done.stderr
