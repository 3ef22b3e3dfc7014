"""How a forge copes with a server that is down, busy, moved or not what it should be."""

import socket
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from werkzeug import Request, Response

from forge_proxy import serving
from gauntlet import GauntletError
from gauntlet.forges import CheckResult, ForgeUnavailable
from gauntlet_forge.github import GitHub
from gauntlet_forge.gitlab import GitLab

TOKEN = "the-token-of-this-test"
JOB = CheckResult(name="tests", state="failed", id="1")


@pytest.fixture(autouse=True)
def waits(scratch, monkeypatch):
    waited = []
    monkeypatch.setattr("time.sleep", waited.append)
    return waited


@pytest.fixture
def serve():
    """Starts a server that gives its answers in turn, and then repeats the last one."""

    def start(*answers, kind=GitLab):
        requests = []

        @Request.application
        def app(request):
            request.get_data()
            requests.append(request)
            return answers[min(len(requests), len(answers)) - 1]

        url = servers.enter_context(serving(app))
        forge = kind(url=url, repository="a/b", token=TOKEN)
        return SimpleNamespace(url=url, forge=forge, requests=requests)

    with ExitStack() as servers:
        yield start


def answer(status=200, body="[]", **headers):
    return Response(body, status, {name.replace("_", "-"): text for name, text in headers.items()})


def test_a_read_is_tried_three_times_and_a_write_once(serve):
    assert serve(answer(502), answer(503), answer()).forge.checks("abc") == []

    down = serve(answer(502, "<html>"))
    with pytest.raises(ForgeUnavailable, match=r"502 \(BAD GATEWAY\); try again later"):
        down.forge.checks("abc")
    with pytest.raises(ForgeUnavailable):
        down.forge.comment(1, "Hello.")
    assert [each.method for each in down.requests] == ["GET", "GET", "GET", "POST"]


def test_a_server_that_does_not_answer_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ForgeUnavailable, match=rf"{url}.* did not answer .*forge\.url"):
            GitLab(url=url, repository="a/b", token=TOKEN).checks("abc")


@pytest.mark.parametrize(
    ("limit", "wait_s"),
    [
        (answer(429, Retry_After="7"), 7),
        (answer(403, X_RateLimit_Remaining="0", X_RateLimit_Reset="1"), 1),
        (answer(403, '{"message": "You have exceeded a secondary rate limit."}'), 60),
    ],
)
def test_a_short_rate_limit_is_waited_out(serve, waits, limit, wait_s):
    server = serve(limit, answer(), limit, answer())

    server.forge.checks("abc")
    server.forge.comment(1, "Hello.")

    assert waits == [wait_s, wait_s]


def test_a_long_rate_limit_says_when_it_ends(serve, waits):
    reset = int(time.time()) + 1800
    server = serve(answer(403, X_RateLimit_Remaining="0", X_RateLimit_Reset=str(reset)))

    with pytest.raises(ForgeUnavailable, match=time.strftime("after %H:%M", time.localtime(reset))):
        server.forge.checks("abc")

    assert (waits, len(server.requests)) == ([], 1)


@pytest.mark.parametrize("host", ["github.com", "acme.ghe.com"])
def test_githubs_cloud_has_its_api_on_another_host_and_wants_slow_writes(monkeypatch, waits, host):
    sent = []

    def send(_, request, **options):
        sent.append(str(request.url))
        return httpx.Response(201, request=request)

    monkeypatch.setattr(httpx.Client, "send", send)

    GitHub(url=f"https://{host}", repository="a/b", token=TOKEN).comment(1, "Hello.")

    assert (sent, waits) == ([f"https://api.{host}/repos/a/b/issues/1/comments"], [1])


def test_graphqls_rate_limit_is_an_outage(serve):
    limited = answer(body='{"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}')
    server = serve(answer(body='{"draft": true, "node_id": "A"}'), limited, kind=GitHub)

    with pytest.raises(ForgeUnavailable, match="rate limit"):
        server.forge.set_draft(1, draft=False)


def test_a_link_or_a_redirect_takes_the_token_to_no_other_server(serve):
    other = serve(answer(body="The log."))
    redirecting = serve(answer(302, Location=f"{other.url}/log?signature=abc"))

    assert serve(answer(Link=f'<{other.url}>; rel="next"'), answer()).forge.checks("abc") == []
    with pytest.raises(GauntletError, match=f"redirects to {other.url}/log; update the remote"):
        redirecting.forge.checks("abc")
    assert redirecting.forge.log(JOB) == "The log."

    assert [TOKEN in str(each.headers) for each in other.requests] == [False]


def test_a_write_follows_a_renamed_repository_only_as_a_write(serve):
    renamed = serve(answer(307, Location="/new"), answer())
    renamed.forge.comment(1, "Hello.")
    last = renamed.requests[-1]
    assert (last.path, last.json, last.authorization.token) == ("/new", {"body": "Hello."}, TOKEN)

    with pytest.raises(GauntletError, match="redirects to /new"):
        serve(answer(301, Location="/new"), answer()).forge.comment(1, "Hello.")


def test_an_error_is_one_printable_line_without_the_token(serve):
    server = serve(answer(422, f'{{"message": "\\u001b[2JNo\\n{TOKEN} {"x" * 9000}"}}'))

    with pytest.raises(GauntletError, match=r"422 \(No \[token\] x{200,300}\)$"):
        server.forge.checks("abc")


@pytest.mark.parametrize(
    ("endless", "problem"),
    [
        (answer(body="<html>Sign in</html>"), "did not answer in JSON; check forge.kind"),
        (answer(body=(b" " * 2**20 for _ in range(33))), "over 32 MB"),
        (answer(Link='</more>; rel="next"'), "over 100 pages"),
        (answer(302, Location="/again"), "redirects to /again"),
    ],
)
def test_an_answer_that_is_no_use_is_refused(serve, endless, problem):
    with pytest.raises(GauntletError, match=problem):
        serve(endless).forge.checks("abc")


def test_of_a_long_log_the_end_is_kept_and_an_expired_one_is_empty(serve):
    log = serve(answer(body=b"\xff" + b"line\n" * 10**6 + b"The error.")).forge.log(JOB)

    assert (len(log), log[-15:]) == (2**20, "line\nThe error.")
    assert serve(answer(410)).forge.log(JOB) == ""
