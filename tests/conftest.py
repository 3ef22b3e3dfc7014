import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from forging import gitea, gitea_server, hosted  # noqa: F401
from real_agents import need
from stand_in_github import github  # noqa: F401
from stand_in_gitlab import gitlab  # noqa: F401

pytest.register_assert_rewrite("helpers")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the processes to which tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

PINNED = Path(__file__).parents[1] / ".clis" / "node_modules" / ".bin"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "gitea_server" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def find_cli():
    """The path of a pinned agent CLI, which `make test` fetches."""

    def find(name):
        return need(shutil.which(name, path=PINNED), f"{name}, which `make test` fetches with npm")

    return find


@pytest.fixture
def browser(scratch):
    from playwright.sync_api import sync_playwright

    chromium = need(shutil.which("chromium"), "chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as it,
    ):
        yield it


@pytest.fixture
def page(browser):
    """A tab, whose test fails if the browser's console gets an error."""
    errors, tabs = [], browser.new_context(viewport={"width": 1280, "height": 900})
    tabs.on("console", lambda said: said.type == "error" and errors.append(said.text))
    tabs.on("weberror", lambda error: errors.append(error.error))
    yield tabs.new_page()
    # A refused decision is a page with the status 409, which the browser also logs.
    assert [error for error in errors if "status of 409" not in str(error)] == []
