"""The HTTP client that the forges share: paging, retries, rate limits and clear errors."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs

from gauntlet import GauntletError, printable
from gauntlet.forges import ForgeUnavailable

# Every run loads the forges, for the names of their tokens. Few need httpx, which is slow to load.
if TYPE_CHECKING:
    import httpx

_TIMEOUT_S = 60
_RETRY_WAITS_S = (0.5, 2)
_LONGEST_WAIT_S = 60
_MAX_REDIRECTS = 5
_MAX_PAGES = 100
_MEGABYTE = 2**20
_MAX_ANSWER_MB = 32
_MAX_LOG_MB = 256


class Refused(GauntletError):
    """The forge has answered with an error `status`, and has done nothing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(ForgeUnavailable):
    """The forge has done nothing, and takes requests again after `wait_s`."""

    def __init__(self, url: str, wait_s: float) -> None:
        when = datetime.fromtimestamp(time.time() + wait_s, UTC).astimezone()
        super().__init__(f"{url} is at its rate limit; try again after {when:%H:%M:%S %Z}")
        self.wait_s = wait_s


@attrs.frozen
class _Answer:
    response: httpx.Response
    content: bytes


@attrs.frozen(kw_only=True, slots=False)
class Client:
    """Requests to the API at `url`. Each says which permission it `needs`, for its error."""

    url: str
    token: str = attrs.field(repr=False)
    headers: Mapping[str, str] = attrs.Factory(dict)
    # The parameter that asks for the largest page.
    page_size: tuple[str, int] = ("per_page", 100)

    def get(self, path: str, *, needs: str, **query: str | int) -> Any:
        return self._json(self._read("GET", path, needs, params=query or None))

    def graphql(self, query: str, *, needs: str, **variables: object) -> Any:
        """Return the data of a query or a mutation."""
        send = self._write if query.startswith("mutation") else self._read
        answer = send("POST", "/graphql", needs, json={"query": query, "variables": variables})
        found = self._json(answer)
        if not found.get("errors"):
            return found["data"]
        error = found["errors"][0]
        if error.get("type", "").startswith("RATE_LIMIT"):
            raise RateLimited(self.url, _rate_limit_wait_s(answer.response.headers))
        said = self._quoted(error["message"])
        raise GauntletError(f"{self.url} refused ({said}); check that the token has {needs}")

    def pages(self, path: str, *, needs: str, key: str = "", **query: str | int) -> list[Any]:
        """Return a whole list. In each page, it is under `key`, if there is one."""
        name, size = self.page_size
        items: list[Any] = []
        # Pages are asked for by number. The address in a `Link` header could lead anywhere.
        for number in range(1, _MAX_PAGES + 1):
            answer = self._read("GET", path, needs, params={**query, name: size, "page": number})
            page = (self._json(answer)[key] if key else self._json(answer)) or []
            items += page
            # Gitea has lists with no links, whose total includes items that it hides.
            total = int(answer.response.headers.get("x-total-count", 0))
            is_short = len(items) < total and (bool(page) or number * size < total)
            if "next" not in answer.response.links and not is_short:
                return items
        raise GauntletError(f"{self.url}{path} has over {_MAX_PAGES} pages, which is too many")

    def tail(self, path: str, *, needs: str) -> str:
        """Return the last megabyte of a log, or nothing if it has gone."""
        try:
            return self._read("GET", path, needs, is_log=True).content.decode(errors="replace")
        except Refused as refusal:
            if refusal.status in (404, 410):
                return ""
            raise

    def write(self, method: str, path: str, body: object, *, needs: str) -> Any:
        answer = self._write(method, path, needs, json=body)
        return self._json(answer) if answer.content else None

    def _quoted(self, text: object) -> str:
        """Return what the forge has said, fit for one line of a message."""
        return " ".join(printable(str(text).replace(self.token, "[token]")).split())[:300]

    @cached_property
    def _http(self) -> httpx.Client:
        import httpx

        # Nothing closes a forge, so no connection is kept open.
        return httpx.Client(timeout=_TIMEOUT_S, limits=httpx.Limits(max_keepalive_connections=0))

    def _read(self, method: str, path: str, needs: str, **options: Any) -> _Answer:
        for wait_s in _RETRY_WAITS_S:
            try:
                return self._send(method, path, needs, **options)
            except RateLimited as limit:
                _wait_out(limit)
            except ForgeUnavailable:
                time.sleep(wait_s)
        return self._send(method, path, needs, **options)

    def _write(self, method: str, path: str, needs: str, **options: Any) -> _Answer:
        """Only a rate limit makes it try again. After any other failure, it may have happened."""
        try:
            return self._send(method, path, needs, **options)
        except RateLimited as limit:
            _wait_out(limit)
        return self._send(method, path, needs, **options)

    def _send(
        self, method: str, path: str, needs: str, *, is_log: bool = False, **options: Any
    ) -> _Answer:
        import httpx

        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "gauntlet"}
        request = self._http.build_request(
            method, self.url + path, headers={**headers, **self.headers}, **options
        )
        try:
            with self._redirected(request, is_log=is_log) as response:
                answer = _Answer(response, self._content(response, is_log=is_log))
        except httpx.RequestError as error:
            cause = self._quoted(error) or type(error).__name__
            raise ForgeUnavailable(
                f"{self.url} did not answer ({cause}); check the network and forge.url"
            ) from None
        if not response.is_success:
            raise self._error(answer, f"{method} {request.url.path}", needs)
        return answer

    @contextmanager
    def _redirected(self, request: httpx.Request, *, is_log: bool) -> Iterator[httpx.Response]:
        """Follow a repository that has moved on its server, and a log to wherever it is stored."""
        for _ in range(_MAX_REDIRECTS):
            with closing(self._http.send(request, stream=True)) as response:
                following = response.next_request
                if following is None:
                    yield response
                    return
            if _origin(following.url) != _origin(request.url):
                following.headers.pop("Authorization", None)
                if not is_log:
                    break
            # After a 301, a write would go on as a GET, and seem to have worked.
            if following.method != request.method:
                break
            request = following
        target = self._quoted(response.headers["location"].partition("?")[0])
        raise GauntletError(f"{self.url} redirects to {target}; update the remote or forge.url")

    def _content(self, response: httpx.Response, *, is_log: bool) -> bytes:
        limit_mb = _MAX_LOG_MB if is_log else _MAX_ANSWER_MB
        content, size = bytearray(), 0
        for chunk in response.iter_bytes():
            content += chunk
            size += len(chunk)
            if size > limit_mb * _MEGABYTE:
                if is_log:
                    return f"The log is over {limit_mb} MB, and was not read.".encode()
                raise GauntletError(f"{self.url} has sent over {limit_mb} MB, which is too much")
            if is_log:
                del content[:-_MEGABYTE]
        return bytes(content)

    def _json(self, answer: _Answer) -> Any:
        try:
            return json.loads(answer.content)
        except ValueError:
            raise GauntletError(
                f"{self.url} did not answer in JSON; check forge.kind and forge.url"
            ) from None

    def _error(self, answer: _Answer, request: str, needs: str) -> GauntletError:
        status, said = answer.response.status_code, self._quoted(_reason(answer))
        if status == 429 or (status == 403 and _is_rate_limit(answer.response.headers, said)):
            return RateLimited(self.url, _rate_limit_wait_s(answer.response.headers))
        failure = f"{answer.response.url.host} answered {request} with {status} ({said})"
        if status >= 500 or status == 408:
            return ForgeUnavailable(f"{failure}; try again later")
        remedies = {
            401: "; the token is wrong or has expired, so make a new one",
            403: f"; the token needs {needs}",
            404: f"; check that it exists, and that the token has {needs}",
        }
        return Refused(failure + remedies.get(status, ""), status)


def _rate_limit_wait_s(headers: Mapping[str, str]) -> float:
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    if reset.isdecimal() and headers.get("x-ratelimit-remaining") == "0":
        return max(int(reset) - time.time(), 1)
    return _LONGEST_WAIT_S


def _wait_out(limit: RateLimited) -> None:
    if limit.wait_s > _LONGEST_WAIT_S:
        raise limit
    time.sleep(limit.wait_s)


def _is_rate_limit(headers: Mapping[str, str], said: str) -> bool:
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    return is_spent or "retry-after" in headers or "rate limit" in said.lower()


def _origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


def _reason(answer: _Answer) -> str:
    try:
        body = json.loads(answer.content)
    except ValueError:
        body = None
    keys = ("message", "errors", "error", "error_description")
    parts = [str(body[key]) for key in keys if body.get(key)] if isinstance(body, dict) else []
    return ": ".join(parts) or answer.response.reason_phrase
