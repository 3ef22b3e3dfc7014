"""The `api` adapter, which makes one chat completion request per turn."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from gauntlet import (
    Access,
    Adapter,
    Effort,
    GauntletError,
    Message,
    Metered,
    Turn,
    one_line,
)
from gauntlet_api import logins, replies
from gauntlet_api.errors import classify
from gauntlet_api.library import litellm


@attrs.frozen(kw_only=True)
class Api(Adapter):
    """A LiteLLM model. LiteLLM reads API keys from the environment, so no field holds one."""

    ignored_keys: ClassVar[Mapping[str, str]] = {
        "max_schema_retries": "a reply that does not match the schema is always retried twice",
    }

    model: str
    timeout_s: float = attrs.field(default=120, validator=attrs.validators.gt(0))
    api_base: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: Effort | None = None

    def check(self, access: Access, effort: Effort | None) -> Sequence[str]:  # noqa: ARG002
        import openai

        if self.model.startswith(logins.SIGNED_IN_BY_BROWSER):
            return ()
        provider, model = logins.provider_of(self.model)
        try:
            litellm().get_optional_params(
                model=model, custom_llm_provider=provider, **self._model_options(effort)
            )
        except (openai.APIError, ValueError) as error:
            given = ", ".join(
                f"{key} {value}" for key, value in self._model_options(effort).items()
            )
            reason = one_line(str(error).partition(": ")[2].partition(". ")[0], 160)
            raise GauntletError(
                f"{self.model} does not take {given} ({reason}); change or remove that"
            ) from None
        return ()

    def credentials(self, env: Mapping[str, str]) -> list[str]:
        return logins.secret_names(self.model, env)

    def preflight(self, checkout: Path) -> None:  # noqa: ARG002
        logins.check_login(self.model, self.api_base)

    def run(self, turn: Turn) -> str:
        self.preflight(turn.checkout)
        # LiteLLM logs the provider's own answer here, which says more than its summary.
        exchange: dict[str, Any] = {}
        try:
            response = litellm().completion(
                model=self.model,
                messages=[{"role": "user", "content": turn.prompt}],
                api_base=self.api_base,
                timeout=turn.remaining_s,
                max_retries=0,
                logger_fn=exchange.update,
                **self._request_options(turn),
            )
        # A provider's library may raise anything, such as ImportError for a package that it needs.
        except Exception as error:
            raise classify(error) from error
        text = replies.text_of(response)
        turn.emit(Metered(replies.usage_of(response)))
        turn.emit(Message(text))
        replies.check_whole(response, exchange.get("original_response"))
        return text

    def _request_options(self, turn: Turn) -> dict[str, Any]:
        options = self._model_options(turn.effort)
        options |= logins.request_options(self.model, self.api_base)
        if turn.schema:
            json_schema = {"name": "reply", "schema": turn.schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        if self.model.startswith(("ollama/", "ollama_chat/")):
            # Otherwise Ollama silently drops the part of a prompt that exceeds its context.
            options["extra_body"] = {"truncate": False, "shift": False}
        return options

    def _model_options(self, effort: Effort | None) -> dict[str, Any]:
        options = {
            "reasoning_effort": effort or self.reasoning_effort,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
        }
        return {key: value for key, value in options.items() if value is not None}
