import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import Server
from visit import Visit

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens the page. Every visit ends by checking that no request left our own origin."""
    with ExitStack() as stack:

        def call(server, **options):
            stack.callback((begun := Visit(browser, server, **options)).end)
            return begun

        yield call


@pytest.fixture
def serve(home):
    with ExitStack() as stack:
        yield lambda *arguments, home=home, **options: stack.enter_context(
            Server(home, *arguments, **options)
        )


@pytest.fixture(scope="module")
def biopsies(shared, tmp_path_factory):
    """One server, on the real slides, for tests that do not get in each other's way."""
    with Server(tmp_path_factory.mktemp("home"), shared("slides")) as server:
        yield server
