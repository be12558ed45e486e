"""The board of a running Airflow, in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

DESK = {"width": 1440, "height": 900}
PHONE = {"width": 390 - 64, "height": 800}  # Airflow's navigation takes the rest of a phone's 390 pixels
FIND_UNREADABLE = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.closest(".unseen, .skip, pre")) continue;
    for (const word of text.data.matchAll(/(?<=^|\\s)\\p{L}{4,14}(?=\\s|$)/gu)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) faults.push(`${word[0]} is broken`);
    }
  }
  const lists = [...document.querySelectorAll(".list")].map((list) => list.parentElement);
  return faults.concat(lists.filter((box) => box.scrollWidth > box.clientWidth).map(() => "a list scrolls sideways"));
}"""


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need Chromium on the PATH"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def log_in(page, user, password):
    page.locator("[name=username]").fill(user)
    page.locator("[name=password]").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/auth/login" not in url)


@contextmanager
def logged_in(browser, url, user, password, viewport=DESK):
    """Log in through Airflow's form at `url`. The board may make no outside request, and its script may not fail."""
    faults, origin = [], "/".join(url.split("/")[:3])
    with browser.new_context(base_url=origin, viewport=viewport, locale="en") as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto(url)
        log_in(page, user, password)
        page.on("pageerror", lambda error: "board.js" in (error.stack or "") and faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((origin, "data:", "blob:")) or faults.append(sent.url))
        yield page
    assert faults == [], faults


def follow(frame, name):
    """Follow a link, and wait for its page."""
    frame.locator("main").evaluate("main => main.ownerDocument.body.dataset.left = ''")
    frame.get_by_role("link", name=name, exact=True).first.click()
    expect(frame.locator("body:not([data-left]) h1")).to_be_visible()


def find_unreadable(page):
    """List what is too wide for the page, and the ordinary words that are broken across lines."""
    return page.evaluate(FIND_UNREADABLE)
