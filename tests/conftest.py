import line_coverage
import pytest
from harness import BUILDS, HAS_GPU, ROOT, Gpulap, fake_driver

COVERAGE = pytest.StashKey()


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(params=BUILDS, ids=lambda build: build.name)
def gpulap(request, tmp_path, cache):
    """The command from each build in turn, in an empty folder."""
    return Gpulap(request.param, tmp_path, cache)


@pytest.fixture
def plain(tmp_path, cache):
    """The command without sanitizers, which the CUDA driver does not get on with."""
    return Gpulap(BUILDS[0], tmp_path, cache)


@pytest.fixture
def faked(gpulap):
    """The command under the fake driver and CUPTI, whose program is `faked.program`."""
    gpulap.env |= fake_driver(gpulap.build)
    gpulap.program = gpulap.build / "fake" / "fake_program"
    return gpulap


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if ROOT / "tests" / "gpu" in item.path.parents:
            # One worker runs them all, so that they do not disturb each other's timings.
            item.add_marker(pytest.mark.xdist_group("gpu"))
            item.add_marker(pytest.mark.skipif(not HAS_GPU, reason="needs a GPU"))


def pytest_addoption(parser):
    parser.addoption("--check-coverage", action="store_true", help="fail on too few lines run")


def checks_coverage(config):
    return config.getoption("--check-coverage") and not hasattr(config, "workerinput")


def pytest_sessionstart(session):
    if checks_coverage(session.config):
        line_coverage.reset()


def pytest_sessionfinish(session):
    """Each folder counts as one more test."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for folder in line_coverage.FOLDERS if checks_coverage(session.config) else []:
        share = line_coverage.share_of(folder)
        enough = share >= line_coverage.MIN_SHARE
        reporter.write(f"\n{folder}: {share:.1%} of its lines were run")
        session.config.stash.setdefault(COVERAGE, []).append(enough)
        if not enough:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
        )
        covered = config.stash.get(COVERAGE, [])
        passed, failed = passed + covered.count(True), failed + covered.count(False)
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
