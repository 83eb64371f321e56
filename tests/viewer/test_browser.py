"""The viewer in Chromium, against the real daemon and hook. The tests share both, and each makes what it changes."""

import re
import shutil
import socket
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from support.api import Api
from support.claude import files_holding
from support.openclaw_state import State, assistant, user
from support.sandbox import Sandbox

from holdover.viewer.app import ROUTERS

SCRIPT = '<script>window.planted=1</script><img src=x onerror="window.planted=1">'
FILE = "<svg onload=window.planted=1>\"'.py"
MARKDOWN = (
    "![far](http://127.0.0.1:9/far.png) [run](javascript:window.planted=1) <b onclick=window.planted=1>bold</b>\n\n"
    "| a | b |\n|--:|:-:|\n| 1 | 2 |\n\n# Done"
)
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as driver:
        environment = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
        yield driver.chromium.launch(executable_path=path, args=QUIET, env=environment)


@pytest.fixture(scope="module")
def world(browser, tmp_path_factory):
    """On a port that it keeps when it is started again."""
    with closing(Sandbox(tmp_path_factory.mktemp("viewer"))) as box:
        with socket.create_server(("127.0.0.1", 0)) as free:
            box.environment["HOLDOVER_PORT"] = str(free.getsockname()[1])
        box.url = box.cli("ui", "--no-open").stdout.strip()
        box.openclaw = State(box.user / ".openclaw")
        yield box


@pytest.fixture
def page(browser, world):
    """It must log no error, and ask nothing of any other server."""
    with browser.new_context(base_url=world.url, reduced_motion="reduce") as context:
        page = context.new_page()
        page.errors, elsewhere = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: request.url.startswith(world.url) or elsewhere.append(request.url))
        yield page
        assert page.errors == elsewhere == []


def watch(page, path):
    page.goto(path)
    expect(page.locator("#pulse")).to_have_text(re.compile("Live|Processing"))
    page.evaluate("window.loadedOnce = true")


def press(page, name, within="main"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def test_an_event_sent_by_the_hook_appears_without_a_reload(world, page):
    page.emulate_media(reduced_motion="no-preference")
    watch(page, ".")
    chat = world.chat("live")
    chat.prompt("Teach the kettle to whistle")
    card = page.locator(".live", has_text="Teach the kettle")
    expect(card).to_contain_text("Working")
    chat.run("make whistle", error="Exit code 2\nno spout")
    expect(row := page.locator("#feed li", has_text="make whistle")).to_contain_text("exit 2")
    expect(row).to_have_css("opacity", "1")
    chat.reply("It needs a spout.")
    expect(card).to_contain_text("Your turn")
    chat.end()
    expect(page.locator("#earlier li", has_text="Teach the kettle")).to_contain_text("Completed")
    expect(card).to_have_count(0)
    assert page.evaluate("window.loadedOnce")


def test_a_timeline_grows_under_its_reader_and_resumes_after_a_restart(world, page):
    chat = world.chat("restart")
    chat.prompt("Paint the fence")
    chat.tool("Edit", {"file_path": f"{world.project}/fence.py", "old_string": "red", "new_string": "green"}, {})
    watch(page, "sessions/restart")
    (opened := page.locator(".tool_call summary")).click()
    expect(page.locator("del")).to_have_text("red")
    expect(page.locator("ins")).to_have_text("green")

    world.kill()
    expect(page.locator("#pulse")).to_have_text("Offline")
    for n in range(3):
        chat.run(f"paint --coat {n}")  # The first is spooled, and starts the daemon.
    expect(page.locator(".tool_call .gist")).to_have_text(["fence.py", *(f"paint --coat {n}" for n in range(3))])
    expect(page.locator("ins")).to_be_visible()
    expect(opened.first).to_be_focused()
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]

    switch = page.get_by_role("switch", name="Bypass")
    switch.click()
    expect(switch).to_be_checked()
    chat.run("paint --unseen")
    switch.click()
    expect(switch).not_to_be_checked()
    chat.run("paint --seen")
    expect(page.locator(".tool_call .gist").last).to_have_text("paint --seen")
    assert "unseen" not in page.content() and page.evaluate("window.loadedOnce")


def test_search_pin_edit_supersede_and_forget(world, page):
    world.cli("remember", "The ferry leaves from pier nine")
    page.goto("tasks")
    page.keyboard.press("/")
    page.keyboard.type("ferry pier\n")
    expect(page.locator("#found mark")).to_have_text(["ferry", "pier"])
    page.get_by_role("button", name=re.compile("^Pin m")).click()
    expect(page.get_by_role("button", name=re.compile("^Unpin m"))).to_be_focused()
    assert world.json("recall", "ferry")[0]["pinned"]
    page.get_by_label("Type").first.select_option("decision")
    expect(page.locator("main")).to_contain_text("Nothing matches")
    page.go_back()
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")

    page.locator("#edit summary").click()
    (text := page.locator("#edit textarea")).fill("<private>all of it</private>")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("wholly private")
    expect(text).to_have_value("<private>all of it</private>")
    assert "400" in page.errors.pop()
    text.fill("The ferry leaves from pier ten")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#content")).to_have_text("The ferry leaves from pier ten")

    page.locator("#supersede summary").click()
    page.locator("#supersede textarea").fill("The ferry leaves from Zanzibar Quay")
    press(page, "Supersede")
    expect(page.locator("#linked")).to_contain_text("pier ten")
    assert [(m["content"], m["pinned"]) for m in world.json("recall", "ferry")] == [(page.inner_text("#content"), True)]
    assert "Zanzibar" in world.chat("ferry").start()

    page.get_by_role("link", name="Forget…").click()
    expect(page.locator("h1")).to_have_text("Forget 1 memory?")
    press(page, "Forget for good")
    expect(page.locator("#notices")).to_contain_text("Forgot 1 memory.")
    world.settle()
    assert not files_holding(world.home.path, "Zanzibar")


def test_an_edit_an_insert_and_a_delete_and_their_undoing(world, page):
    ref = "agent:main:a/b?c#d"
    world.openclaw.add(ref=ref)

    def on_disk():
        return world.openclaw.transcript(ref).read_text()

    page.goto("editor")
    page.get_by_role("link", name=ref).click()
    (message := page.locator("#record-u3")).get_by_text("Edit", exact=True).click()
    message.get_by_label("Text").fill("my codeword is PEAR")
    press(page, "Save", "#record-u3")
    expect(message.locator(".text")).to_have_text("my codeword is PEAR")
    assert "PEAR" in on_disk() and "APPLE" not in on_disk()
    press(page, "Undo", "#history")
    expect(message.locator(".text")).to_have_text("my codeword is APPLE")
    expect(message.get_by_label("Text")).to_have_value("my codeword is APPLE")
    assert "APPLE" in on_disk() and "PEAR" not in on_disk()

    message.locator("summary", has_text="Insert").click()
    message.get_by_label("New message").fill("and a second thought")
    press(page, "Insert", "#record-u3")
    expect(page.locator("#record-u3 + li")).to_contain_text("and a second thought")

    page.locator("#record-a2").get_by_role("link", name="Delete…").click()
    expect(page.locator(".to-delete", has_text="the sky is green")).to_contain_text("goes with it")
    assert "the sky is green" in on_disk()
    press(page, "Delete")
    expect(page.locator("#history li").first).to_contain_text("Delete")
    assert "the sky is green" not in on_disk()
    page.get_by_role("link", name="with diffs").click()
    expect(page.locator("ins", has_text="PEAR")).to_be_visible()
    press(page, "Undo", "main li >> nth=0")
    expect(page.locator("#notices")).to_contain_text("Undone")
    assert "the sky is green" in on_disk()


def test_signing_in_where_tokens_are_required(world, page):
    made = world.json("token", "create", "browser")
    world.configure("[auth]\nrequire_token = true")
    try:
        page.goto("tasks?show=closed")
        page.get_by_label("Token").fill(made["token"])
        press(page, "Sign in")
        expect(page).to_have_url(f"{world.url}tasks?show=closed")
        expect(page.locator("#pulse")).to_have_text(re.compile("Live|Processing"))
        assert made["token"] not in str(page.context.cookies()) and page.evaluate("document.cookie") == ""
        page.keyboard.type("gm")
        expect(page).to_have_url(f"{world.url}memory")
        page.wait_for_load_state()
        page.keyboard.press("t")
        press(page, "Sign out", "footer")
        expect(page.locator("h1")).to_have_text("Sign in")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    finally:
        world.configure("")


def plant(box):
    """Script in everything that a page shows. Returns an address for each kind of page."""
    chat = box.chat("planted")
    chat.prompt(f"Never run {SCRIPT}")
    chat.edit(FILE, SCRIPT)
    chat.run(f"pytest '{SCRIPT}'", error=f"Exit code 1\n{SCRIPT}")
    chat.reply(MARKDOWN)
    chat.compact(MARKDOWN + " and more" * 40)
    memory = re.search(r"m\d+", box.cli("remember", f"Atlas is at {SCRIPT}", "--tags", FILE).stdout)[0]
    box.cli("task", "add", SCRIPT, "--description", MARKDOWN)
    box.cli("message", "user", SCRIPT)
    for text in (SCRIPT, f"{MARKDOWN}\n{SCRIPT}"):
        box.cli("doc", "write", "notes", text)
    box.openclaw.add([user("u1", "First"), assistant("a1", SCRIPT)], ref := "agent:main:planted", displayName=SCRIPT)
    box.settle()
    with closing(Api(box)) as api:
        api.client.patch(f"/v1/sessions/{ref}/messages/u1", json={"content": SCRIPT, "actor": FILE}).raise_for_status()

        def found(path, pattern):
            return re.search(rf'href="/ui/({pattern})', api.get(f"/ui/{path}"))[1]

        session = api.get("/ui/sessions/planted")
        project = re.search(r"project=([0-9a-f-]{36})", api.get("/ui/lessons"))[1]
        return [
            f"lessons?project={project}",
            *("", "sessions", "sessions/planted", "context", "memory", "memory?q=planted", f"memory/{memory}"),
            *(re.findall(r'href="/ui/(context/\d+)', session)[-1], re.search(r"context/compactions/e\d+", session)[0]),
            *("entities", found(f"memory/{memory}", r"entities/[\w-]+"), "summaries"),
            *(found("sessions/planted", r"summaries/[\w-]+"), f"forget/{memory}", "tasks", "tasks/t1", "messages"),
            *("messages/msg1", "documents", "documents/d2", "editor", f"editor/conversation?ref={ref}"),
            *(f"editor/history?ref={ref}", f"editor/delete?ref={ref}&record=u1", "health", "sign-in"),
        ]


def test_planted_script_does_nothing_and_every_page_passes_axe_and_fits_a_phone(world, page):
    paths, axe = plant(world), Axe()
    routes = [route for module in ROUTERS for route in module.router.routes if "GET" in route.methods]
    missed = {r.path for r in routes if not any(r.path_regex.match("/" + path.partition("?")[0]) for path in paths)}
    assert missed == {"/stream", "/events/{name}"}  # Neither has a page of its own.
    page.add_init_script(axe.axe_script)
    without_plant = []
    for path in paths:
        page.set_viewport_size({"width": 1100, "height": 800})
        page.goto(path)
        if path == "health":
            expect(page.locator(".checks")).to_contain_text("database")
        page.evaluate("document.querySelectorAll('main details:not(.menu)').forEach((each) => (each.open = true))")
        without_plant += [path] * ("window.planted=1" not in page.inner_text("main"))
        assert page.evaluate("window.planted") is None
        assert page.locator("main :is(script, img, b, [onload], [onclick], [href^=javascript])").count() == 0, path
        # Only the colours differ in the dark, and these pages have all of them.
        is_colourful = path.startswith(("sessions/", "context/compactions", "editor/delete", "health"))
        for theme, options in [("light", {}), ("dark", {"runOnly": ["color-contrast"]})][: 1 + is_colourful]:
            page.emulate_media(color_scheme=theme)
            options |= {"resultTypes": ["violations"], "preload": False}
            found = page.evaluate("(options) => axe.run(options).then((all) => all.violations)", options)
            serious = [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
            assert serious == [], (path, theme)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert without_plant == ["health", "sign-in"]
