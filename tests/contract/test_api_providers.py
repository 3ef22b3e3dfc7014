"""The `api` adapter on the real LiteLLM, against each provider's logins, replies and errors.

The bodies follow the providers' documented forms. No real provider is called.
"""

import os
import sys
from datetime import UTC, datetime

import pytest

from gauntlet import AgentError, GauntletError, Metered, Project, Turn
from providers import anthropic, bedrock, gemini, ollama, openai

HALT, OUTAGE, LIMIT = "refused", "unavailable", "usage_limit"
GPT, AZURE, CLAUDE = "gpt-4o-mini", "azure/mine", "anthropic/claude-haiku-4-5"
GEMINI, BEDROCK = "gemini/gemini-2.5-flash", "bedrock/amazon.nova-lite-v1:0"
OLLAMA, ROUTER, GROQ = "ollama_chat/mine", "openrouter/some/model", "groq/some-model"
DEEPSEEK, XAI, MISTRAL = "deepseek/deepseek-chat", "xai/grok-4", "mistral/mistral-small"
KEYS = (
    "OPENAI",
    "AZURE",
    "ANTHROPIC",
    "GEMINI",
    "OPENROUTER",
    "GROQ",
    "DEEPSEEK",
    "XAI",
    "MISTRAL",
)


@pytest.fixture
def profile(scratch):
    def load(model, **keys):
        scratch.configure(agents={"builder": {"adapter": "api", "model": model, **keys}})
        return Project(scratch.root).config.profile("builder")

    return load


@pytest.fixture
def ask(scratch, profile, provider):
    """Run one turn, to which the provider gives this answer. `ask.events` has what it emitted."""

    def run(model, body, status=200):
        provider.answer, run.events = (status, body), []
        adapter = profile(model, api_base=provider.url)
        adapter.check("none", None)
        unused = dict.fromkeys(("schema", "session", "effort", "budget_usd", "gate", "spawn"))
        turn = Turn(
            prompt="Greet.",
            access="none",
            step="step",
            key="key",
            isolated=False,
            env={},
            withheld={},
            emit=run.events.append,
            warn=run.events.append,
            remaining_s=lambda: 30,
            **dict.fromkeys(("checkout", "cwd", "scratch"), scratch.root),
            **unused,
        )
        return adapter.run(turn)

    return run


@pytest.fixture
def failure(ask):
    os.environ.update({f"{name}_API_KEY": "dummy" for name in KEYS})
    os.environ["AWS_BEARER_TOKEN_BEDROCK"] = "dummy"

    def run(*args):
        with pytest.raises(AgentError) as caught:
            ask(*args)
        assert "Traceback" not in str(caught.value)
        return caught.value

    return run


@pytest.mark.parametrize(
    ("model", "reply", "variable"),
    [
        (AZURE, openai, "AZURE_API_KEY"),
        (AZURE, openai, "AZURE_OPENAI_API_KEY"),
        (AZURE, openai, "AZURE_AD_TOKEN"),
        (AZURE, openai, "AZURE_OPENAI_AD_TOKEN"),
        (CLAUDE, anthropic, "ANTHROPIC_AUTH_TOKEN"),
        (GEMINI, gemini, "GOOGLE_API_KEY"),
        (BEDROCK, bedrock, "AWS_BEARER_TOKEN_BEDROCK"),
        (ROUTER, openai, "OR_API_KEY"),
        ("openai/mine", openai, "OPENAI_API_KEY"),
        (OLLAMA, ollama, "OLLAMA_API_KEY"),
    ],
)
def test_one_variable_logs_in_and_is_kept_from_other_agents(
    ask, profile, provider, model, reply, variable
):
    os.environ[variable] = f"dummy-{variable}"

    assert ask(model, reply()) == "Hello."

    assert f"dummy-{variable}" in provider.requests[0][0]
    assert profile(model).credentials(os.environ) == [variable]


def test_bedrock_logs_in_with_the_file_of_the_aws_cli(ask, provider, tmp_path):
    (tmp_path / "home/.aws").mkdir()
    keys = "[default]\naws_access_key_id = DUMMYID\naws_secret_access_key = dummy\n"
    (tmp_path / "home/.aws/credentials").write_text(keys)

    assert ask(BEDROCK, bedrock()) == "Hello."
    assert "Credential=DUMMYID/" in provider.requests[0][0]


@pytest.mark.parametrize("model", ["openai/mine", "hosted_vllm/mine", "lm_studio/mine"])
def test_your_own_server_needs_no_key(ask, model):
    assert ask(model, openai()) == "Hello."


@pytest.mark.parametrize("model", [OLLAMA, "ollama/mine"])
def test_ollama_needs_no_variable_and_may_not_shorten_the_prompt(
    scratch, ask, profile, provider, model
):
    profile(model).preflight(scratch.root)

    assert ask(model, ollama() | {"response": "Hello."}) == "Hello."
    assert provider.requests[0][1].items() >= {"truncate": False, "shift": False}.items()


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("github_copilot/gpt-4o", "UNUSED"),
        ("chatgpt/gpt-5", "UNUSED"),
        ("huggingface/some/model", "HF_TOKEN"),
        (CLAUDE, "ANTHROPIC_FEDERATION_RULE_ID"),
        (GPT, "OPENAI_IDENTITY_TOKEN_FILE"),
    ],
)
def test_a_login_that_needs_another_host_is_accepted_and_not_tried(
    scratch, profile, provider, model, variable
):
    os.environ[variable] = "dummy"

    assert profile(model).check("none", None) == ()
    profile(model).preflight(scratch.root)


@pytest.mark.parametrize(
    ("model", "variables", "complaint"),
    [
        (GPT, {"OPENAI_API_KEY": ""}, "needs OPENAI_API_KEY;"),
        ("openai/mine", {}, "needs OPENAI_API_KEY;"),
        (GEMINI, {}, "needs GEMINI_API_KEY;"),
        (GROQ, {}, "needs GROQ_API_KEY;"),
        (AZURE, {"AZURE_API_KEY": "dummy"}, "set api_base"),
        (AZURE, {"AZURE_API_BASE": "unused"}, "needs AZURE_API_KEY;"),
        ("vertex_ai/gemini-2.5-flash", {}, "needs the package google-auth"),
    ],
)
def test_what_cannot_work_is_refused_before_a_call(
    scratch, profile, provider, monkeypatch, model, variables, complaint
):
    os.environ.update(variables)
    monkeypatch.setitem(sys.modules, "google", None)

    with pytest.raises(GauntletError, match=complaint):
        profile(model).preflight(scratch.root)


def test_a_login_that_fails_on_this_machine_is_no_outage(ask, provider):
    os.environ.update(AWS_PROFILE_NAME="nowhere", AZURE_CLIENT_ID="with-no-secret")

    for model in (BEDROCK, AZURE):
        with pytest.raises(AgentError) as caught:
            ask(model, {})
        assert caught.value.fault == HALT, caught.value
    assert provider.requests == []


BLOCKED_PROMPT = gemini() | {"candidates": [], "promptFeedback": {"blockReason": "SAFETY"}}
TOOL_CALL = {"id": "1", "type": "function", "function": {"name": "read", "arguments": "{}"}}
ENDINGS = [
    (GPT, openai("Hel", "length"), HALT, "max_tokens"),
    (GPT, openai("Hel", "content_filter"), HALT, "content filter"),
    (GPT, openai(None, refusal="I cannot help."), HALT, "I cannot help."),
    (GPT, openai(" \n"), OUTAGE, "empty"),
    (GPT, openai() | {"choices": []}, OUTAGE, "no reply"),
    (GPT, openai("Let me look.", "tool_calls", tool_calls=[TOOL_CALL]), OUTAGE, "tool"),
    (AZURE, openai(None, "content_filter"), HALT, "content filter"),
    (GPT, openai("Hel", "error"), OUTAGE, "broke off"),
    (DEEPSEEK, openai("Hel", "insufficient_system_resource"), OUTAGE, "broke off"),
    (MISTRAL, openai("Hel", "model_length"), HALT, "cut off"),
    ("hosted_vllm/mine", openai("Hel", "abort"), OUTAGE, "broke off"),
    (CLAUDE, anthropic("Hel", "max_tokens"), HALT, "cut off"),
    (CLAUDE, anthropic("Hel", "model_context_window_exceeded"), HALT, "context_window"),
    (CLAUDE, anthropic("Hel", "refusal"), HALT, "refusal"),
    (CLAUDE, anthropic(""), OUTAGE, "empty"),
    (GEMINI, gemini("", "MAX_TOKENS"), HALT, "cut off"),
    (GEMINI, gemini("Hel", "RECITATION"), HALT, "RECITATION"),
    (GEMINI, gemini("Hel", "MALFORMED_RESPONSE"), OUTAGE, "MALFORMED_RESPONSE"),
    (GEMINI, BLOCKED_PROMPT, HALT, "content filter"),
    (GEMINI, gemini() | {"candidates": []}, OUTAGE, ""),
    (BEDROCK, bedrock("Blocked.", "guardrail_intervened"), HALT, "guardrail"),
    (BEDROCK, bedrock("Hel", "malformed_model_output"), OUTAGE, "broke off"),
    (OLLAMA, ollama("Hel", "length"), HALT, "cut off"),
    (OLLAMA, ollama("Hel", None), OUTAGE, "broke off"),
]


def test_a_reply_that_is_not_whole_is_no_success_but_is_paid_for(ask, failure, subtests):
    for model, body, fault, words in ENDINGS:
        with subtests.test(f"{model}: {body}"):
            error = failure(model, body)

            assert (error.fault, words in str(error)) == (fault, True), error
            assert [e.usage.input_tokens for e in ask.events if isinstance(e, Metered)] == [7]


def said(message, **fields):
    return {"error": {"message": message, **fields}}


def google_quota(quota, limit=10):
    message = f"You exceeded your current quota. Quota exceeded for metric: x, limit: {limit}"
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "38s"}]
    return said(message, code=429, status="RESOURCE_EXHAUSTED", details=details)


TOO_LONG = "the prompt is too long; "
# The model, the status and body, the fault, and the seconds to wait or words of the message.
ERRORS = [
    (GPT, 429, said("Rate limit on tokens per min (TPM). Please try again in 20s."), OUTAGE, 20),
    (GPT, 429, said("Rate limit on requests per day. Please try again in 7m12s."), LIMIT, 432),
    (GPT, 429, said("Request too large on tokens per min: Limit 9, Requested 10"), HALT, TOO_LONG),
    (GPT, 400, said("This model's maximum context length is 128000 tokens."), HALT, TOO_LONG),
    (GPT, 400, said("Unknown parameter: rate_limit"), HALT, "Unknown parameter"),
    (GPT, 502, "<html>Bad gateway</html>", OUTAGE, None),
    (GPT, 200, "<html>Please wait</html>", OUTAGE, None),
    (GPT, None, "The connection is closed with no answer.", OUTAGE, None),
    (AZURE, 429, said("Requests have exceeded the token rate limit of your tier."), OUTAGE, None),
    (AZURE, 400, said("The response was filtered.", code="content_filter"), HALT, "filtered"),
    (AZURE, 404, said("No such deployment.", code="DeploymentNotFound"), HALT, "deployment"),
    (CLAUDE, 529, said("Overloaded", type="overloaded_error"), OUTAGE, None),
    (CLAUDE, 429, said("This would exceed your input tokens per minute."), OUTAGE, None),
    (CLAUDE, 400, said("Your credit balance is too low."), HALT, "credit balance"),
    (CLAUDE, 400, said("prompt is too long: 9 tokens > 8 maximum"), HALT, TOO_LONG),
    (CLAUDE, None, "The connection is closed with no answer.", OUTAGE, None),
    (GEMINI, 429, google_quota("GenerateRequestsPerMinutePerProjectPerModel"), OUTAGE, 38),
    (GEMINI, 429, google_quota("GenerateRequestsPerDayPerProjectPerModel"), LIMIT, None),
    (GEMINI, 429, google_quota("GenerateRequestsPerDayPerProjectPerModel", 0), HALT, "limit: 0"),
    (GEMINI, 429, said("Your prepayment credits are depleted."), HALT, "depleted"),
    (GEMINI, 429, said("Your project has exceeded its monthly spending cap."), HALT, "cap"),
    (GEMINI, 429, said("Resource exhausted. Please try again later."), OUTAGE, None),
    (GEMINI, 503, said("The model is overloaded."), OUTAGE, None),
    (GEMINI, 400, said("API key not valid."), HALT, "not valid"),
    (GEMINI, 400, said("The count exceeds the maximum number of tokens allowed"), HALT, TOO_LONG),
    (BEDROCK, 429, {"message": "Too many tokens, please wait before trying again."}, OUTAGE, None),
    (BEDROCK, 429, {"message": "Too many tokens per day, please wait."}, LIMIT, None),
    (BEDROCK, 429, {"message": "You have sent too many tokens."}, OUTAGE, None),
    (BEDROCK, 424, {"message": "The model failed to process the request."}, OUTAGE, None),
    (BEDROCK, 400, {"message": "Input is too long for requested model."}, HALT, TOO_LONG),
    (BEDROCK, 403, {"message": "The security token is expired"}, HALT, "expired"),
    (ROUTER, 402, said("Insufficient credits."), HALT, "credits"),
    (ROUTER, 429, said("Rate limit exceeded: free-models-per-day"), LIMIT, None),
    (ROUTER, 200, said("The provider returned an error.", code=502), OUTAGE, None),
    (ROUTER, 200, openai("Hel", "error"), OUTAGE, None),
    (ROUTER, 200, said("Insufficient credits.", code=402), HALT, "credits"),
    (GROQ, 413, said("Request too large on tokens per minute", code="rate_limit"), HALT, TOO_LONG),
    (GROQ, 498, said("The flex tier is at capacity."), OUTAGE, None),
    (DEEPSEEK, 402, said("Insufficient Balance"), HALT, "Balance"),
    (XAI, 429, {"error": "Your team has reached its monthly spending limit."}, HALT, "spending"),
    (MISTRAL, 429, {"message": "Service tier capacity exceeded for this model."}, OUTAGE, None),
    (OLLAMA, 404, {"error": "model 'mine' not found"}, HALT, "not found"),
    (OLLAMA, 400, {"error": "the input length exceeds the context length"}, HALT, TOO_LONG),
    (OLLAMA, 500, {"error": "model requires more system memory than is available"}, HALT, "memory"),
    (OLLAMA, 503, {"error": "server busy, please try again."}, OUTAGE, None),
]


def test_only_what_waiting_can_cure_is_waited_for(failure, provider, subtests):
    for model, status, body, fault, expected in ERRORS:
        with subtests.test(f"{model}: {status} {body}"):
            provider.requests.clear()
            before = datetime.now(UTC)

            error = failure(model, body, status)

            assert error.fault == fault, error
            assert provider.requests
            if isinstance(expected, str):
                assert expected in str(error)
            elif expected is None:
                assert error.retry_at is None
            else:
                assert before.timestamp() <= error.retry_at.timestamp() - expected
                assert error.retry_at.timestamp() - expected <= datetime.now(UTC).timestamp()
