"""The variables that log a model in. Only a set-up that cannot work is refused."""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec

from gauntlet import GauntletError
from gauntlet_api.library import litellm

# LiteLLM signs in to these in a browser, as soon as it is asked anything about one of their models.
SIGNED_IN_BY_BROWSER = ("github_copilot/", "chatgpt/")

# Their libraries also look in files and ask the cloud's machine, so only a call can tell.
_FIND_THEIR_OWN_LOGIN = ("bedrock", "sagemaker", "vertex_ai")
_SERVED_WITHOUT_A_KEY = ("ollama", "ollama_chat")
# LiteLLM's calls accept these, but its `validate_environment` does not know all of them.
_LOGINS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FEDERATION_RULE_ID"),
    "azure": (
        "AZURE_API_KEY",
        "AZURE_OPENAI_API_KEY",
        "AZURE_AD_TOKEN",
        "AZURE_OPENAI_AD_TOKEN",
        "AZURE_CLIENT_ID",
    ),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY", "PALM_API_KEY"),
    "huggingface": ("HF_TOKEN", "HUGGINGFACE_API_KEY"),
    "openai": ("OPENAI_API_KEY", "OPENAI_IDENTITY_TOKEN_FILE"),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
    "vercel_ai_gateway": ("VERCEL_AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN"),
}
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|^VERTEXAI_CREDENTIALS$")
# By the first word of a model's name, where the variables do not start with that word.
_KEY_PREFIXES = {
    "CLAUDE": ("ANTHROPIC",),
    "COHERE": ("COHERE", "CO_API_KEY"),
    "GEMINI": ("GEMINI", "GOOGLE", "PALM_API_KEY"),
    "HUGGINGFACE": ("HUGGINGFACE", "HF_TOKEN"),
    "OPENROUTER": ("OPENROUTER", "OR_API_KEY"),
    "VOLCENGINE": ("VOLCENGINE", "ARK_API_KEY"),
    "BEDROCK": ("AWS",),
    "SAGEMAKER": ("AWS",),
    # These would match the tokens of the forge, and of Vercel's hosting.
    "GITHUB": ("GITHUB_API_KEY",),
    "VERCEL": ("VERCEL_AI_GATEWAY", "VERCEL_OIDC_TOKEN"),
}


def secret_names(model: str, env: Mapping[str, str]) -> list[str]:
    """Guess from the model's name, because importing LiteLLM takes seconds."""
    family = re.split(r"[\W_]", model)[0].upper()
    prefixes = _KEY_PREFIXES.get(family) or ((family,) if "/" in model else ("OPENAI",))
    return [name for name in env if name.startswith(prefixes) and _SECRET.search(name)]


def provider_of(model: str) -> tuple[str, str]:
    """Return the provider, and its own name for the model."""
    import openai

    try:
        name, provider, *_ = litellm().get_llm_provider(model)
    except openai.APIError:
        raise GauntletError(
            f"LiteLLM knows no provider for {model!r}; write it as PROVIDER/MODEL"
        ) from None
    return provider, name


def request_options(model: str, api_base: str | None) -> dict[str, str]:
    """Return what LiteLLM must be told, because it does not take it from the environment."""
    if _is_keyless_server(model, api_base):
        # OpenAI's client does not start without a key.
        return {"api_key": "none"}
    has_key = _is_any_set("AZURE_API_KEY", "AZURE_OPENAI_API_KEY")
    if model.startswith("azure/") and _is_any_set("AZURE_AD_TOKEN") and not has_key:
        return {"azure_ad_token": os.environ["AZURE_AD_TOKEN"]}
    return {}


def _is_keyless_server(model: str, api_base: str | None) -> bool:
    """Whether it is the user's own server with OpenAI's API, such as llama.cpp's, and no key."""
    has_address = api_base or _is_any_set("OPENAI_BASE_URL", "OPENAI_API_BASE")
    return model.startswith("openai/") and bool(has_address) and not _is_any_set(*_LOGINS["openai"])


def check_login(model: str, api_base: str | None) -> None:
    if model.startswith(SIGNED_IN_BY_BROWSER) or _is_keyless_server(model, api_base):
        return
    provider, _ = provider_of(model)
    if provider == "vertex_ai" and not (find_spec("google") and find_spec("google.auth")):
        raise GauntletError(f"{model} needs the package google-auth; install it beside Gauntlet")
    if provider == "azure" and not (api_base or _is_any_set("AZURE_API_BASE")):
        raise GauntletError(f"{model} needs its endpoint; set api_base, or export AZURE_API_BASE")
    if missing := _missing_variables(model, provider, api_base):
        raise GauntletError(f"{model} needs {missing}; export it, or choose another model")


def _missing_variables(model: str, provider: str, api_base: str | None) -> str:
    if provider in _FIND_THEIR_OWN_LOGIN + _SERVED_WITHOUT_A_KEY:
        return ""
    if names := _LOGINS.get(provider):
        return "" if _is_any_set(*names) else names[0]
    # A server that the user runs may need no key, and otherwise LiteLLM may have found one.
    if api_base or litellm().get_llm_provider(model)[2]:
        return ""
    return " and ".join(litellm().validate_environment(model)["missing_keys"])


def _is_any_set(*names: str) -> bool:
    """An empty value, as CI gives for a secret that it lacks, is not set."""
    return any(os.environ.get(name, "").strip() for name in names)
