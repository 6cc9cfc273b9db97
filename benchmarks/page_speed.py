"""The labelling page in Chromium: from a keypress to the next tweet, and what the page weighs.

The clock starts at the key event's own timestamp. "Shown" stops it when the next tweet is laid out, and
"painted" after the frame that draws it, which includes waiting for the screen's next refresh.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from tests.support.browsing import join, saved, tweet
from tests.support.processes import Server
from tests.support.site import Site
from webapp.accounts import secret_links
from webapp.config import Settings
from webapp.installation import close_installation, open_installation
from webapp.members import invitations

STOPWATCH = """() => {
  window.laps = [];
  let pressed;
  addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
  const text = document.getElementById("text");
  new MutationObserver(() => {
    const start = pressed;
    text.getBoundingClientRect();
    const shown = performance.now() - start;
    requestAnimationFrame(() => {
      const afterPaint = new MessageChannel();
      afterPaint.port1.onmessage = () => laps.push([shown, performance.now() - start]);
      afterPaint.port2.postMessage(0);
    });
  }).observe(text, { childList: true });
}"""
WEIGHT = """() => performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"""


def measure(browser: Browser, link: str, delay_ms: int, presses: int, pace_ms: int) -> str:
    with browser.new_context() as context:
        page = context.new_page()
        network: Any = context.new_cdp_session(page)
        network.send("Network.enable")
        conditions = {"offline": False, "latency": delay_ms, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.emulateNetworkConditions", conditions)
        started = time.perf_counter()
        join(page, link, f"Delay {delay_ms}")
        tweet(page)
        joining = time.perf_counter() - started
        network.send("Network.setCacheDisabled", {"cacheDisabled": True})
        page.reload()
        tweet(page)
        weight = page.evaluate(WEIGHT)
        page.evaluate(STOPWATCH)
        for number in range(presses):
            page.wait_for_timeout(pace_ms)
            page.keyboard.press(str(number % 4 + 1))
        page.wait_for_timeout(pace_ms)
        saved(page)
        laps = page.evaluate("laps")
        if len(laps) != presses or page.inner_text("#count") != f"Labelled: {presses}":
            raise SystemExit("Not every keypress became a saved vote and a new tweet.")
    spreads = [
        f"{statistics.median(times):.1f} / {statistics.quantiles(times, n=20)[-1]:.1f} ms"
        for times in zip(*laps, strict=True)
    ]
    return f"| {delay_ms} ms | {' | '.join(spreads)} | {joining:.1f} s | {weight / 1000:.0f} KB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=60)
    parser.add_argument("--pace", type=int, default=500, help="Milliseconds between keypresses.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(Path(folder))
        app = open_installation(settings)
        with app.app_context():
            site = Site(app)
            project = site.project()
            texts = [f"Made-up tweet {number}: " + "what a debate that was, " * 6 for number in range(1000)]
            site.add_items(project, texts)
            secret = secret_links.secret_of(invitations.create_join_link(project, None))
        close_installation(app)
        with Server(settings) as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            print("| Network delay | Shown, p50 / p95 | Painted, p50 / p95 | Link to first tweet | Weight |")
            print("|---|---|---|---|---|")
            for delay in (0, 300):
                print(measure(browser, f"{server.url}/join/{secret}", delay, options.presses, options.pace))


if __name__ == "__main__":
    main()
