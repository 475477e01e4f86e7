import shutil

import pytest

from ettc_lmms.cli import main


@pytest.fixture(scope="module")  # Playwright holds the event loop, which other tests need
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def report():
    def write(output, *arguments):
        assert main(["report", "-o", str(output), *map(str, arguments)]) == 0
        return output

    return write


@pytest.fixture
def visit(chromium):
    """Open a report offline. Any console message, error, dialog or request fails the test."""
    context = chromium.new_context(offline=True)
    context.set_default_timeout(20_000)
    troubles = []

    def open_page(path):
        def requested(request):
            if request.url != path.as_uri() and not request.url.startswith("data:"):
                troubles.append(request)

        page = context.new_page()
        page.on("request", requested)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda trouble: troubles.append(trouble))
        page.goto(path.as_uri())
        page.wait_for_selector("#question .member")
        return page

    yield open_page
    context.close()
    assert not troubles
