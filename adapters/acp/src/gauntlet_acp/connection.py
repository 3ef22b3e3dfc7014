"""JSON-RPC with an agent's process.

The protocol library's own connection is asynchronous, and logs what a handler raises. Here a
handler must be able to stop the process, which the kernel starts and watches, so only the
library's messages are used.
"""

import json
from collections.abc import Callable, Generator
from typing import Any

from acp import RequestError
from pydantic import BaseModel

from gauntlet import AgentError, LiveInput

Request = tuple[str, BaseModel]
Dialogue = Generator[Request, Any, str]
"""Yields requests, is sent each result or thrown its `RequestError`, and returns the reply."""

Respond = Callable[[BaseModel | RequestError], None]
Handler = Callable[[str, Any, Respond], None]


class Connection:
    """`outcome` is how the dialogue ended, or None if it has not."""

    def __init__(self, stdin: LiveInput, dialogue: Dialogue, handle: Handler) -> None:
        self.outcome: str | AgentError | None = None
        self._stdin = stdin
        self._dialogue = dialogue
        self._handle = handle
        self._request_id = 0
        self._advance(dialogue.__next__)

    def feed(self, line: str) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return
        match message:
            case {"method": str(method)}:
                self._handle(method, message.get("params"), lambda it: self._respond(message, it))
            case {"id": self._request_id} if self.outcome is None:
                self._advance(lambda: self._resume(message))

    def _resume(self, response: dict[str, Any]) -> Request:
        if isinstance(error := response.get("error"), dict):
            failure = RequestError(
                error.get("code", 0), str(error.get("message")), error.get("data")
            )
            return self._dialogue.throw(failure)
        return self._dialogue.send(response.get("result") or {})

    def _advance(self, step: Callable[[], Request]) -> None:
        """An error waits until the process has ended, so that a time limit is reported first."""
        try:
            method, params = step()
        except StopIteration as end:
            self.outcome = end.value
        except AgentError as error:
            self.outcome = error
        else:
            self._request_id += 1
            self._stdin.write(encode(id=self._request_id, method=method, params=params))
            return
        self._stdin.close()

    def _respond(self, request: dict[str, Any], answer: BaseModel | RequestError) -> None:
        if "id" not in request or self._stdin.is_closed:
            return
        if isinstance(answer, RequestError):
            self._stdin.write(encode(id=request["id"], error=answer.to_error_obj()))
        else:
            self._stdin.write(encode(id=request["id"], result=answer))


def encode(**message: object) -> str:
    def plain(model: BaseModel) -> Any:
        return model.model_dump(mode="json", by_alias=True, exclude_none=True)

    return json.dumps({"jsonrpc": "2.0", **message}, default=plain) + "\n"
