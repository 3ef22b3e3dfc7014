"""The `api` adapter, which makes one chat completion request per turn."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from gauntlet import (
    Access,
    Adapter,
    AgentError,
    Effort,
    GauntletError,
    Message,
    Metered,
    Turn,
    Usage,
    one_line,
)
from gauntlet_api.errors import classify
from gauntlet_api.library import litellm

_SECRET = re.compile("KEY|TOKEN|SECRET")
_KEY_PREFIXES = {"CLAUDE": ("ANTHROPIC",), "GEMINI": ("GEMINI", "GOOGLE"), "BEDROCK": ("AWS",)}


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

        try:
            model, provider, *_ = litellm().get_llm_provider(self.model)
        except openai.APIError:
            raise GauntletError(
                f"LiteLLM knows no provider for {self.model!r}; write it as PROVIDER/MODEL"
            ) from None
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
        """Guess from the model's name, because importing LiteLLM takes seconds."""
        family = re.split(r"[\W_]", self.model)[0].upper()
        prefixes = _KEY_PREFIXES.get(family) or ((family,) if "/" in self.model else ("OPENAI",))
        return [name for name in env if name.startswith(prefixes) and _SECRET.search(name)]

    def preflight(self, checkout: Path) -> None:  # noqa: ARG002
        found = litellm().validate_environment(self.model, api_base=self.api_base)
        if not found["keys_in_environment"] and found["missing_keys"]:
            names = " and ".join(found["missing_keys"])
            raise GauntletError(f"{self.model} needs {names}; export it, or choose another model")

    def run(self, turn: Turn) -> str:
        # Otherwise a missing API key would look like an outage, and be retried.
        self.preflight(turn.checkout)
        import openai

        options = self._model_options(turn.effort)
        if turn.schema:
            json_schema = {"name": "reply", "schema": turn.schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        try:
            response = litellm().completion(
                model=self.model,
                messages=[{"role": "user", "content": turn.prompt}],
                api_base=self.api_base,
                timeout=turn.remaining_s,
                max_retries=0,
                **options,
            )
        except openai.APIError as error:
            raise classify(error) from error
        turn.emit(Metered(_usage(response)))
        choice = response.choices[0]
        text: str = choice.message.content or ""
        turn.emit(Message(text))
        if choice.finish_reason == "length":
            raise AgentError("refused", "the reply was cut off; raise the profile's max_tokens")
        return text

    def _model_options(self, effort: Effort | None) -> dict[str, Any]:
        options = {
            "reasoning_effort": effort or self.reasoning_effort,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
        }
        return {key: value for key, value in options.items() if value is not None}


def _usage(response: Any) -> Usage:
    usage = response.usage
    return Usage(
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
        cached_input_tokens=getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0,
        cost_usd=response._hidden_params.get("response_cost"),
    )
