"""Who gets into the console, and how it is started and stopped."""

import json
import os
import re
import socket
import stat
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from consoles import TOKEN, Console
from crashing import PAUSE, kill, start_until_paused
from helpers import assert_refused, drive, gate, shell, status, step_file


@pytest.fixture
def parked(scratch):
    scratch.pipeline(shell("say", "echo hello"), gate())
    drive(scratch, "run", to="parked_gate")
    return Console(scratch)


def test_nothing_is_shown_or_done_without_the_token_or_its_cookie(scratch, parked):
    paths = ("/", "/pulse", "/events", "/api/runs", "/runs/feature/steps/say/files/output.txt")
    wrong = {"X_Gauntlet_Token": "wröng", "Cookie": f"gauntlet_web={TOKEN}"}

    assert {parked.ask(path, **wrong).status for path in paths} == {401}
    assert parked.ask("/api/runs/feature/approve", "{}", **wrong).status == 401
    assert parked.ask("/?p=wrong", Accept="text/html").headers["Location"] == "/login?next=/"
    assert parked.ask("/healthz").json == {"status": "ok"}
    assert "repo" not in parked.ask("/login").words.split()
    assert scratch.run().situation == "parked_gate"


def test_the_token_is_exchanged_for_a_cookie_that_no_script_can_read(parked):
    form = {"Content_Type": "application/x-www-form-urlencoded"}
    assert parked.ask("/login", "token=wrong", **form).status == 401

    reply = parked.ask("/login?next=//elsewhere.example/", f"token={TOKEN}", **form)

    cookie = reply.headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, "SameSite=Lax" in cookie, TOKEN in cookie) == (True, True, False)
    assert reply.headers["Location"] == "/elsewhere.example/"
    assert parked.ask(f"/runs/feature?p={TOKEN}").headers["Location"] == "/runs/feature"
    page = parked.page("/runs/feature")
    assert TOKEN not in page.body
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in page.headers["Content-Security-Policy"]


def test_logging_out_revokes_that_cookie_alone_and_a_restart_does_not_bring_it_back(scratch):
    console = Console(scratch)
    leaving, staying = console.cookie, console.ask(f"/?p={TOKEN}").headers["Set-Cookie"]

    assert console.post("/logout", {"csrf": console.page("/new").field("csrf")}).status == 303

    cookies = (leaving, staying.partition(";")[0])
    assert [console.ask("/pulse", Cookie=each).status for each in cookies] == [401, 200]
    console.process.terminate()
    console.process.wait()
    restarted = Console(scratch)
    assert [restarted.ask("/pulse", Cookie=each).status for each in cookies] == [401, 200]


def test_another_site_cannot_act_or_read(scratch, parked):
    approve, csrf = "/api/runs/feature/approve", parked.page("/new").field("csrf")
    own = {"Cookie": parked.cookie, "X_CSRF_Token": csrf}

    assert parked.ask(approve, "{}", Cookie=parked.cookie).status == 403
    assert parked.ask(approve, "{}", **own, Origin="http://127.0.0.1:1").status == 403
    assert parked.ask("/api/runs", **own, Host="elsewhere.example").status == 403
    assert scratch.run().situation == "parked_gate"
    assert parked.ask(approve, "{}", **own, Origin=parked.url).status == 200


def test_no_path_leads_out_of_a_runs_folder(scratch, parked):
    (scratch.run().step_folder("say") / "link.txt").symlink_to(scratch.root / "README.md")
    step = "/runs/feature/steps/say"
    assert parked.page(f"{step}/files/output.txt").headers["Content-Type"].startswith("text/plain")

    tries = (
        *(f"{step}/files/{name}" for name in ("link.txt", "..%2f..%2fjournal.jsonl", "%00")),
        *(
            "/runs/..",
            "/runs/feature?run_id=..",
            "/runs/feature/steps/..",
            "/static/..%2f__init__.py",
        ),
        *("/runs/feature/diff?from=--output=x", f"/api{step}/log?name=../../journal.jsonl"),
    )

    assert {path: parked.page(path).status for path in tries} == dict.fromkeys(tries, 404)


def test_the_token_reaches_no_step_and_no_log(scratch):
    scratch.pipeline(shell("look", "env"))
    console = Console(scratch)

    log = Path(console.api("", {"slug": "feature"}).json["log_path"])

    scratch.wait_until(lambda: "run status: done" in log.read_text())
    console.process.terminate()
    printed = (
        console.process.stdout.read() + log.read_text() + step_file(scratch, "look/output.txt")
    )
    assert (TOKEN in printed, "GAUNTLET_WEB_TOKEN=" in printed) == (False, False)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "example.com"])
def test_it_listens_on_loopback_only(scratch, host):
    assert_refused(scratch.cli("serve", "--host", host), "only on loopback")


def test_a_port_that_is_taken_is_named(scratch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])

        assert_refused(scratch.cli("serve", "--resume", "--port", port), port, "already in use")


def logs_in(link):
    with closing(HTTPConnection(urlsplit(link).netloc)) as connection:
        connection.request("GET", link)
        return "Set-Cookie" in connection.getresponse().headers


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_watch_starts_one_console_and_opens_it_with_a_ticket_that_works_once(scratch):
    browser = scratch.write("browser", '#!/bin/sh\necho "$1" >> "$HOME/opened"\n')
    browser.chmod(0o755)
    os.environ["BROWSER"] = str(browser)
    scratch.pipeline(gate())
    try:
        printed = scratch.spawn("run", "feature", "--watch", "--console-port=0").stdout.read()
        printed += scratch.spawn("serve", "--resume").stdout.read()
        first, second = (Path.home() / "opened").read_text().split()
        assert first.startswith(status(scratch)["console_url"] + "?ticket=")
        assert first.startswith(second.partition("?")[0])
        assert_refused(scratch.cli("serve"), "already running")
        assert [logs_in(first), logs_in(first), logs_in(second + "0")] == [True, False, False]
    finally:
        assert "has stopped" in scratch.cli("serve", "--stop").stdout

    stored = Path.home() / ".local/state/gauntlet/console/credentials.json"
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert not re.search(f"ticket|{json.loads(stored.read_text())['token']}", printed)
    assert status(scratch)["console_url"] is None


def test_the_timer_sweeps(scratch):
    scratch.configure(web={"sweep_interval_s": 0.1, "handoff": False, "notify": {"slack": False}})
    scratch.pipeline(shell("wait", PAUSE))
    kill(start_until_paused(scratch))

    Console(scratch)

    scratch.wait_until(lambda: scratch.run().situation == "done")
    assert "unattended sweep" in status(scratch)["warnings"][0]


def test_a_console_with_another_token_is_named_and_can_be_stopped(scratch):
    console = Console(scratch)
    del os.environ["GAUNTLET_WEB_TOKEN"]

    assert_refused(scratch.cli("serve", "--resume"), console.url, "has another token")
    assert "has stopped" in scratch.cli("serve", "--stop").stdout
    assert console.process.wait() == 0
