"""The viewer on a loopback port, and a real browser to read it with."""

import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.viewer.library import Library
from harness.viewer.server import listen, make_server

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
PATIENCE = 20_000


def patient_expect():
    """Playwright's `expect`, waiting as long as a page does. Without Playwright, the calling module is skipped."""
    expect = pytest.importorskip("playwright.sync_api").expect
    expect.set_options(timeout=PATIENCE)
    return expect


@contextmanager
def viewer(logs="logs"):
    """Serve a logs folder, and give the address."""
    server = make_server(Library(Path(logs).absolute()))
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


# Playwright keeps an event loop running while it is open, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    """The Chromium on the PATH, or else the one that `playwright install chromium` fetched."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser):
    """A fresh tab. A script's error, or a request to anywhere but the viewer or a file, fails the test."""
    tab, faults = browser.new_page(), []
    tab.set_default_timeout(PATIENCE)
    tab.on("pageerror", faults.append)
    tab.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(r.url))
    yield tab
    tab.close()
    assert not faults
