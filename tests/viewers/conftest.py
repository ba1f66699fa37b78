import pytest
from browser import CHROMIUM, chromium


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with chromium() as started:
        yield started
