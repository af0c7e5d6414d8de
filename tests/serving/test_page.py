import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def page(server):
    """Fails the test if the page loads anything from elsewhere, or a script of its raises."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the web page's test needs chromium on PATH")
    flags = ["--disable-gpu", "--disable-quic", "--disable-sync", "--no-proxy-server"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        urls, errors = [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors and all(url.startswith((server.url, "data:")) for url in urls)


def ask(page, question):
    page.get_by_label("Message").fill(question)
    page.get_by_role("button", name="Send").click()


def test_a_conversation(server, page):
    assert "default-src 'self'" in page.goto(server.url).headers["content-security-policy"]
    expect(page.get_by_role("alert")).to_contain_text("needs its API key")
    page.get_by_label("API key").fill(server.key)
    page.get_by_label("API key").blur()
    expect(page.get_by_label("Use the index")).to_be_checked()
    ask(page, "Are dogs allowed?")
    for shown in ("Status", "Dogs are not allowed inside.", "Source", "pets.md"):
        expect(page.locator(".bot").last).to_contain_text(shown)

    page.get_by_label("Use the index").uncheck()
    page.get_by_label("Persona").fill(f"I like {MARKUP}")
    page.get_by_label("Passages").fill(f"One {MARKUP}\nTwo {MARKUP}")
    with page.expect_request("**/completions") as sent:
        ask(page, MARKUP)
    assert len(sent.value.post_data_json["messages"]) == 3
    expect(page.locator(".user").last).to_have_text(MARKUP)
    for shown in (f"One {MARKUP}", f"I like {MARKUP}", "Passage 0.", "Persona 0."):
        expect(page.locator(".bot").last).to_contain_text(shown)
    assert page.locator("img, b").count() == 0
    page.screenshot(path=server.folder / "page.png")  # to look at

    ask(page, "why " * 999)
    expect(page.get_by_role("alert")).to_contain_text("the question has")
    expect(page.locator(".bot")).to_have_count(2)


def test_the_api_reference_needs_no_cdn(server, page):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/v1/respond")).to_be_visible()
    expect(page.get_by_role("button", name="Authorize")).to_be_visible()
