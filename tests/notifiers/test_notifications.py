import json
import os
import re
import shutil
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from crashing import PAUSE, start_until_paused
from gauntlet_notify import delivery
from helpers import drive, gate, script, shell, step_file, task
from reviewing import NO_FIX, confirm, finding, play, review


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.may_answer.wait()
        self.server.received.setdefault(self.path.split("/")[1], []).append(body)
        self.send_response(
            self.server.statuses.pop() if self.server.statuses else self.server.status
        )
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(scratch):
    """Slack's URL is in the environment, and the webhook's in the config."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.status, server.may_answer = {}, 200, threading.Event()
        server.statuses = []
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        del os.environ["GAUNTLET_NOTIFY_DISABLED"]
        os.environ["GAUNTLET_SLACK_WEBHOOK"] = f"{url}/slack/hidden-part"
        server.options = {"desktop": False, "webhook_url": f"{url}/webhook/hidden-part"}
        scratch.configure(notify=server.options)
        yield server
        server.shutdown()


def received(server, channel="webhook"):
    delivery.wait_for_deliveries()
    return server.received.get(channel, [])


def kinds(server):
    return [message["kind"] for message in received(server)]


def test_a_gate_sends_its_bundle_and_the_next_command_once(scratch, server):
    play(scratch, review(finding()), confirm(F1="resolved"), after=[gate()])
    drive(scratch, "run", to="parked_gate")
    (message,) = received(server)
    assert (message["kind"], message["next_action"]) == ("gate-reached", "gauntlet approve feature")
    assert "a.txt | 2 ++" in message["summary"]["diff_stat"]
    assert message["summary"]["findings"] == {"total": 1, "open": 0, "by_severity": {"blocking": 1}}
    assert message["summary"]["triage"]["by_action"] == {"fix_now": 1}
    assert received(server, "slack")[0]["text"].endswith("Next: gauntlet approve feature")

    drive(scratch, "resume", to="parked_gate")
    drive(scratch, "approve", to="done")

    assert kinds(server) == ["gate-reached", "run-completed"]


@pytest.mark.parametrize(
    ("turn", "keys", "kind"),
    [
        ({"reply": "STOP: why?"}, {"halt_on": "STOP"}, "parked-for-response"),
        ({"error": "usage_limit"}, {}, "parked-usage-limit"),
        ({"error": "unavailable"}, {}, "parked-provider-unavailable"),
        ({}, {"output": "a.md", "validate": "plan_phases"}, "parked-artifact-invalid"),
        ({"error": "refused"}, {}, "run-halted"),
        ({}, {"require_signal": "OK"}, "run-failed"),
    ],
)
def test_each_stop_has_its_kind_and_an_abort_has_none(scratch, server, turn, keys, kind):
    script(scratch, turn)
    scratch.pipeline(task(**keys))

    scratch.cli("run", "feature")
    scratch.cli("abort", "feature")

    assert kinds(server) == [kind]


def test_a_review_that_needs_a_person_is_an_escalation(scratch, server):
    play(scratch, review(finding()), NO_FIX)

    drive(scratch, "run", to="parked_for_response")

    assert kinds(server) == ["escalation-parked"]


AUTOMATIC = {
    "resume_on_quota": "auto",
    "resume_on_provider_unavailable": "auto",
    "quota_retry_interval_s": 0.01,
    "dependency_retry_max_delay_s": 0,
}


def test_a_limit_that_drags_on_is_told_once_more(scratch, server):
    script(scratch, {"error": "usage_limit", "times": 5}, {})
    scratch.configure(quota_denials_before_escalation=3, **AUTOMATIC)
    scratch.pipeline(task())

    drive(scratch, "run", to="done")

    first, second, _ = (message["body"] for message in received(server))
    assert ("resumes it after" in first, "to no avail" in first) == (True, False)
    assert "resumed automatically 2 times, to no avail" in second


def test_the_end_of_automatic_resumes_is_told(scratch, server):
    script(scratch, {"error": "unavailable"})
    scratch.configure(**AUTOMATIC)
    scratch.pipeline(task())

    assert "It now waits for you." in drive(scratch, "run", to="parked_provider_unavailable").stdout

    assert ["waits for you" in message["body"] for message in received(server)] == [False, True]


def test_a_stop_after_a_persons_resume_is_news(scratch, server):
    scratch.pipeline(shell("check", "false"))

    for verb in ("run", "resume"):
        drive(scratch, verb, to="failed")

    assert kinds(server) == ["run-failed"] * 2


@pytest.mark.parametrize(("how", "told"), [("hang up", ["run-orphaned"]), ("abort", [])])
def test_a_closed_terminal_is_told_and_an_abort_is_not(scratch, server, how, told):
    scratch.pipeline(shell("wait", PAUSE))
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    driver = start_until_paused(scratch)
    signal.signal(signal.SIGHUP, inherited)

    scratch.cli("abort", "feature") if how == "abort" else driver.send_signal(signal.SIGHUP)

    assert (driver.wait(), kinds(server)) == (130, told)


def test_sweep_gives_up_on_a_driver_that_keeps_dying_and_says_so(scratch, server):
    scratch.pipeline(shell("fatal", "kill -9 $PPID"))
    assert scratch.spawn("run", "feature").wait() == -9

    assert [scratch.spawn("sweep", "feature").wait() for _ in range(4)] == [-9, -9, -9, 0]

    assert (scratch.run().situation, kinds(server)) == ("interrupted", ["run-orphaned"])


@pytest.mark.parametrize(("status", "outcome"), [(503, "sent"), (301, "failed (301)")])
def test_a_busy_receiver_is_tried_again_and_a_redirect_is_no_delivery(
    scratch, server, status, outcome
):
    del os.environ["GAUNTLET_SLACK_WEBHOOK"]
    server.statuses = [status]

    result = scratch.cli("notify", "test")

    assert outcome in result.stdout + result.stderr


def test_a_url_reaches_no_log_no_error_and_no_git_hook(scratch, server):
    scratch.write(".git/hooks/pre-commit", '#!/bin/sh\nenv > "$HOME/seen"\n').chmod(0o755)
    scratch.pipeline(shell("leak", f"cat {scratch.root}/.gauntlet/config.yaml; false"))

    printed = drive(scratch, "run", to="failed").stdout
    scratch.configure(notify={"slack": "https://a/hidden-part"})
    printed += scratch.cli("validate").stderr

    assert ("[redacted webhook_url]" in printed, "not text with a URL" in printed) == (True, True)
    assert "hidden-part" not in printed + (Path.home() / "seen").read_text()


@pytest.mark.parametrize(
    ("options", "muted", "sent"),
    [({"kinds": ["run-failed"]}, "", 0), ({}, "1", 0), ({"slack": False}, "", 1)],
)
def test_kinds_channels_and_the_mute_switch_are_obeyed(scratch, server, options, muted, sent):
    scratch.configure(notify=server.options | options)
    os.environ["GAUNTLET_NOTIFY_DISABLED"] = muted
    scratch.pipeline(shell("a"))

    drive(scratch, "run", to="done")

    assert (len(received(server)), received(server, "slack")) == (sent, [])


def test_a_slow_or_failing_channel_holds_nothing_up_and_shows_no_url(scratch, server, caplog):
    server.may_answer.clear()
    server.status = 500
    scratch.pipeline(shell("look", "env"), gate())

    drive(scratch, "run", to="parked_gate")

    assert server.received == {}
    server.may_answer.set()
    received(server)
    assert "the slack notifier failed (500)" in caplog.text
    assert "hidden-part" not in caplog.text
    assert "WEBHOOK" not in step_file(scratch, "look/output.txt")
    server.status = 200
    drive(scratch, "resume", to="parked_gate")
    assert kinds(server) == ["gate-reached"] * 2


def test_sweep_sends_a_failed_message_again_with_longer_and_longer_waits(scratch, server):
    def sweep():
        scratch.cli("sweep", "--all")
        return len(received(server))

    server.status = 404
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    assert len(received(server)) == 1

    assert (sweep(), sweep()) == (2, 2)
    server.status = 200
    log = scratch.run().folder / "notifications.jsonl"
    log.write_text(re.sub(r'"emitted_at": "\d{4}', '"emitted_at": "2020', log.read_text()))

    assert (sweep(), sweep()) == (3, 3)
    assert kinds(server) == ["gate-reached"] * 3


@pytest.mark.parametrize("program", ["osascript", "notify-send"])
def test_an_agents_words_ping_nobody_and_are_no_script(scratch, server, tmp_path, program):
    words = '<!channel> @here " & do shell script "x'
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    (tmp_path / "bin" / program).write_text('#!/bin/sh\nprintf "%s\\0" "$@" > "$HOME/shown"\n')
    (tmp_path / "bin" / program).chmod(0o755)
    os.environ |= {"PATH": str(tmp_path / "bin"), "DISPLAY": ":9"}
    scratch.configure(notify=server.options | {"desktop": True})
    script(scratch, {"reply": f"STOP: {words}"})
    scratch.pipeline(task(halt_on="STOP"))

    drive(scratch, "run", to="parked_for_response")

    assert "&lt;!channel&gt; @\u200bhere" in received(server, "slack")[0]["text"]
    *options, title, body, _ = (Path.home() / "shown").read_text().split("\0")
    assert (options[-1], title) == ("--", "feature: parked for response")
    assert ("do shell script" in body, "do shell script" in "".join(options)) == (True, False)


def test_notify_test_tries_each_channel(scratch, server):
    del os.environ["GAUNTLET_SLACK_WEBHOOK"]
    assert scratch.cli("notify", "test").stdout == "slack: not set up\nwebhook: sent\n"

    server.status = 403

    result = scratch.cli("notify", "test")
    assert (result.exit_code, "failed (403)" in result.stderr) == (1, True)
