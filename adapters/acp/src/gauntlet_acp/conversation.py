"""One turn in the protocol: open the session, prompt it, and pass on what the agent does."""

import re
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from acp import PROTOCOL_VERSION, RequestError, schema
from pydantic import BaseModel, ValidationError

from gauntlet import (
    AgentError,
    Fault,
    Halt,
    LiveInput,
    Message,
    Policy,
    SessionStarted,
    Turn,
    one_line,
)
from gauntlet.adapters import McpServer
from gauntlet_acp import errors, prompts
from gauntlet_acp.connection import Connection, Dialogue, Request, Respond, encode
from gauntlet_acp.meter import Meter
from gauntlet_acp.permissions import Permissions
from gauntlet_acp.servers import for_protocol
from gauntlet_acp.spec import Spec

T = TypeVar("T", bound=BaseModel)
Steps = Generator[Request, Any, T]

_MOST_FUTILE_PROMPTS = 5
# A secret that is cut into chunks could not be redacted. The transcript gets each message whole.
_CHUNK = re.compile(r'"sessionUpdate":\s*"\w+_chunk"')


class Conversation:
    """`choices` has the values to choose for the session's options, by their category."""

    def __init__(
        self,
        turn: Turn,
        spec: Spec,
        *,
        prompt: str,
        servers: Mapping[str, McpServer],
        choices: Mapping[str, str],
    ) -> None:
        self._turn = turn
        self._spec = spec
        self._prompt = prompt
        self._servers = servers
        self._choices = choices
        self._stdin = LiveInput()
        self._permissions = Permissions(turn, spec, servers)
        self._meter = Meter(turn, spec.dialect)
        self._session = ""
        self._is_prompted = False
        self._chunks: list[str] = []

    def hold(self, command: Sequence[str], env: Mapping[str, str], policy: Policy | None) -> str:
        """Start the agent and return its reply, or raise `AgentError`."""
        connection = Connection(self._stdin, self._dialogue(), self._handle)
        try:
            process = self._turn.spawn(
                command,
                stdin=self._stdin,
                env=env,
                on_stdout=connection.feed,
                logged=lambda line: not _CHUNK.search(line),
                policy=policy,
            )
        finally:
            self._say()
        self._permissions.check_unfinished()
        if isinstance(connection.outcome, str):
            return connection.outcome
        if connection.outcome:
            raise connection.outcome
        last_words = one_line(" ".join(process.tail[-5:]), 400)
        if self._is_prompted:
            raise AgentError("unavailable", f"it exited {process.exit_code} early: {last_words}")
        problem = f"it exited {process.exit_code} before it began: {last_words or 'no message'}"
        raise AgentError("refused", f"{problem}; check its command, its flags and its login")

    def _dialogue(self) -> Dialogue:
        options = yield from self._open_session()
        yield from self._choose(options.config_options or ())
        cancel = schema.CancelNotification(session_id=self._session)
        self._stdin.on_timeout = encode(method="session/cancel", params=cancel)
        permissions, prompt, futile = self._permissions, self._prompt, 0
        while futile < _MOST_FUTILE_PROMPTS:
            allowed = permissions.allowed
            reply = yield from self._ask(prompt)
            if not permissions.denials:
                return reply
            # The protocol has no field for a denial's reason, and some agents stop at a denial.
            prompt, reason = prompts.denied(permissions.denials), permissions.denials[-1][1]
            permissions.denials.clear()
            futile = futile + 1 if permissions.allowed == allowed else 0
        raise Halt("judge_deny", f"the agent kept making calls that the judge denied: {reason}")

    def _open_session(self) -> Steps[schema.NewSessionResponse | schema.LoadSessionResponse]:
        turn, hello = self._turn, schema.InitializeRequest(protocol_version=PROTOCOL_VERSION)
        agent = yield from self._call("initialize", hello, schema.InitializeResponse)
        if agent.protocol_version != PROTOCOL_VERSION:
            problem = f"it speaks version {agent.protocol_version} of the protocol"
            raise AgentError("refused", f"{problem}; install one that speaks {PROTOCOL_VERSION}")
        able = agent.agent_capabilities or schema.AgentCapabilities()
        for name, server in self._servers.items():
            if server.url and not (able.mcp_capabilities and able.mcp_capabilities.http):
                problem = f"it cannot reach the MCP server {name!r} by a URL"
                raise AgentError("refused", f"{problem}; give the server a `command`")
        servers = for_protocol(self._servers, turn)
        where: dict[str, Any] = {"cwd": str(turn.cwd), "mcp_servers": servers}
        opened: schema.NewSessionResponse | schema.LoadSessionResponse
        if turn.session is None:
            new = schema.NewSessionRequest(**where)
            opened = yield from self._call("session/new", new, schema.NewSessionResponse)
            self._session = opened.session_id
        elif able.load_session:
            self._session = turn.session
            load = schema.LoadSessionRequest(session_id=turn.session, **where)
            try:
                opened = yield from self._call("session/load", load, schema.LoadSessionResponse)
            except AgentError as error:
                raise AgentError("session_lost", str(error)) from None
        else:
            raise AgentError("session_lost", "it cannot continue a conversation")
        turn.emit(SessionStarted(self._session))
        return opened

    def _choose(self, options: Sequence[Any]) -> Generator[Request, Any, None]:
        for category, value in self._choices.items():
            option = next((each for each in options if each.category == category), None)
            if option is None and category == "model":
                problem = "it offers no choice of model"
                raise AgentError("refused", f"{problem}; name the model in `command` instead")
            if option and (category == "model" or value in _values(option)):
                choice = schema.SetSessionConfigOptionSelectRequest(
                    session_id=self._session, config_id=option.id, value=value
                )
                chosen = yield from self._call(
                    "session/set_config_option", choice, schema.SetSessionConfigOptionResponse
                )
                options = chosen.config_options

    def _ask(self, prompt: str) -> Dialogue:
        # Until now, the agent was only repeating the conversation that it had loaded.
        self._is_prompted = True
        blocks: list[Any] = [schema.TextContentBlock(text=prompt)]
        request = schema.PromptRequest(session_id=self._session, prompt=blocks)
        response = yield from self._call("session/prompt", request, schema.PromptResponse)
        self._meter.on_reply(response.usage)
        prefix = self._spec.dialect.error_prefix
        if prefix and self._chunks and self._chunks[-1].startswith(prefix):
            raise self._classified(None, self._chunks.pop(), None)
        if response.stop_reason != "end_turn" and not (
            response.stop_reason == "cancelled" and self._permissions.denials
        ):
            raise errors.for_stop_reason(response.stop_reason)
        return self._say()

    def _call(self, method: str, params: BaseModel, returns: type[T]) -> Steps[T]:
        try:
            return returns.model_validate((yield method, params))
        except RequestError as error:
            raise self._classified(error.code, str(error), error.data) from None
        except ValidationError as error:
            problem = f"its answer to {method} breaks the protocol: {one_line(str(error))}"
            raise AgentError("refused", problem) from None

    def _classified(self, code: int | None, message: str, data: object) -> AgentError:
        otherwise: Fault = "unavailable" if self._is_prompted else "refused"
        return errors.classify(code, message, data, login=self._spec.login, otherwise=otherwise)

    def _handle(self, method: str, params: Any, respond: Respond) -> None:
        if method == "session/update" and self._is_prompted:
            # A later version of the protocol may have other kinds of update.
            with suppress(ValidationError):
                self._on_update(schema.SessionNotification.model_validate(params).update)
        elif method == "session/request_permission":
            try:
                request = schema.RequestPermissionRequest.model_validate(params)
            except ValidationError:
                respond(RequestError.invalid_params())
            else:
                self._say()
                self._permissions.request(request, respond)
        else:
            respond(RequestError.method_not_found(method))

    def _on_update(self, update: BaseModel) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._meter.on_message(update)
                notice = self._spec.dialect.notice_prefix
                if text and not (notice and text.startswith(notice)):
                    self._chunks.append(text)
            case schema.ToolCallStart():
                self._say()
                self._permissions.update(update)
            case schema.ToolCallProgress():
                self._permissions.update(update)
            case schema.UsageUpdate():
                self._meter.on_update(update)

    def _say(self) -> str:
        """Report the message that has arrived in chunks since the last call, and return it."""
        text, self._chunks = "".join(self._chunks), []
        if text:
            self._turn.emit(Message(text))
        return text


def _values(option: Any) -> list[str]:
    groups = (getattr(each, "options", [each]) for each in getattr(option, "options", ()))
    return [choice.value for group in groups for choice in group]
