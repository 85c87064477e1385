"""Starting the system's Chromium, for the benchmark and the tests."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Page, async_playwright

FLAGS = [
    "--disable-gpu",
    # No background traffic
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def program() -> str:
    if found := shutil.which("chromium"):
        return found
    raise RuntimeError("this needs chromium on PATH: on Debian, `make chromium` installs it")


@asynccontextmanager
async def async_page() -> AsyncIterator[Page]:
    """A page in a headless browser, for a caller whose event loop must go on running."""
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program(), args=FLAGS) as browser,
    ):
        yield await browser.new_page()
