"""The system's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.chromium import FLAGS, program


@contextmanager
def chromium():
    """A page in a headless browser."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program(), args=FLAGS) as browser,
    ):
        yield browser.new_page()


class Tab:
    """A Playwright page, with its requests and its console's messages since the last `open`."""

    def __init__(self, page):
        self.page, self.requests, self._complaints = page, [], []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("console", lambda message: self._complaints.append(message.text))
        page.on("pageerror", lambda error: self._complaints.append(error.message))

    def open(self, where, *, width=1200, height=900, scheme="light"):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.emulate_media(color_scheme=scheme)
        self.requests.clear()
        self._complaints.clear()
        self.page.goto(where if isinstance(where, str) else where.as_uri())

    @property
    def complaints(self):
        self.page.evaluate("0")  # Playwright delivers events only during a call
        return self._complaints

    def each(self, selector, expression="e.textContent"):
        """The expression's value for each element `e` that the selector matches."""
        return self.page.locator(f"css={selector}").evaluate_all(f"all => all.map(e => {expression})")
