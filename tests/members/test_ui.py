"""`ui` as a real command, in Chromium, while one member is drained and another dies."""

import asyncio
import json
from contextlib import ExitStack

from playwright.async_api import expect

from benchmarks.chromium import async_page
from tests.support.members import EVEN, evenly, workload
from tests.support.ui import PATIENCE, served

expect.set_options(timeout=PATIENCE)


async def test_the_page_follows_a_drain_and_a_death(fleet):
    await fleet.start(evenly(), workload(replicas=12))
    with ExitStack() as stack:
        server = await asyncio.to_thread(stack.enter_context, served(f"--kubeconfig={fleet.plane.kubeconfig}"))
        async with async_page() as page:
            errors = []
            page.on("pageerror", errors.append)
            page.on("console", errors.append)
            await page.goto(server.url)
            await fleet.serves(EVEN)
            await watch_a_drain(fleet, page)
            await watch_a_death(fleet, page)
            assert errors == []


def cells(page):
    return page.locator("#catalog tbody td")


async def watch_a_drain(fleet, page):
    await expect(cells(page)).to_have_text(["Deployment", "12", "12", "12", "a 4 b 4 c 4"])
    await expect(page.locator("#verdict.good")).to_contain_text("3 of 3 clusters ready")
    await page.locator(".tile").first.click()
    await page.get_by_text("What if I drain this?").click()
    await expect(page.frame_locator("iframe").locator(".placement").last).to_have_text("after b=6, c=6")
    await page.click("#close")

    fleet.hold()
    await fleet.succeeds("drain", "a", "--yes", "--no-wait")
    await expect(page.locator(".tile .marks")).to_have_text(["↓ draining", "ready", "ready"])
    await expect(page.locator("#moves li")).to_contain_text("0 of 4 arriveda=4, b=4, c=4 → b=6, c=6")
    await page.locator("#moves a").click()
    await expect(page.locator("dialog .figures b")).to_have_text(["12", "16", "12"])
    fleet.release()
    await expect(page.locator("dialog .figures b")).to_have_text(["12", "12", "12"])
    await page.keyboard.press("Escape")
    await expect(page.locator("#moves")).to_contain_text("Nothing is moving.")
    await expect(cells(page).last).to_have_text("b 6 c 6")


async def watch_a_death(fleet, page):
    await fleet.stop_member("c")
    await expect(page.locator("#verdict.bad")).to_contain_text("1 problem: stranded 2 of 3 clusters ready")
    await expect(page.locator(".tile .marks").last).to_have_text("✕ unready! 1 problem")
    await expect(cells(page)).to_have_text(["Deployment", "12", "12", "6", "✕ c 6 b 6"])
    (problem,) = json.loads((await fleet.command("status", "-o", "json")).stdout)["problems"]
    cause, advice = problem["message"].partition(" for ")[0], problem["message"].partition(". ")[2]  # but for the age
    assert (cause, "drain c" in advice) == ("6 of 12 replicas are on c, unready", True)
    for text in (cause, advice.replace("`", "")):
        await expect(page.locator("#problems li p")).to_contain_text(text)
