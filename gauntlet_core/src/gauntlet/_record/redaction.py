"""Keeping secrets out of everything that a run stores or shows."""

import json
import os
import re
import threading
from collections.abc import Mapping
from typing import Any

import attrs
from attrs.validators import ge

from gauntlet._contracts.data import DataError

MARK = "[redacted "
# The variables that are for Gauntlet alone, and for no process that a run starts.
OWN_SECRET = re.compile(r"GAUNTLET_(JUDGE_|WEB_TOKEN|\w*WEBHOOK)")

_SECRET_NAME = re.compile(
    r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|WEBHOOK)(_|$)(?!PATH|FILE|DIR)",
    re.IGNORECASE,
)
# These give access too, though their values are not worth hiding in a log.
_GIVES_ACCESS = re.compile(
    r"(^|_)(_?AUTH|_?AUTHTOKEN|CREDENTIALS?|COOKIE|DSN|PASS|PAT|ASKPASS)(_|$)"
    r"|(PASSWORD|PASSWD|SECRET|TOKEN|APIKEY|_PWD)S?$"
    r"|^(DATABASE_URL|GIT_CONFIG_(COUNT|VALUE_\d+)|GPG_AGENT_INFO)$",
    re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r"://[^/\s]+@")
# No agent can work without the judge, or without the proxy that leads to its model.
_NEEDED = re.compile(r"GAUNTLET_JUDGE_\w+|(HTTPS?|ALL)_PROXY", re.IGNORECASE)
# Such as the password `postgres`: hiding it would garble every text that uses the word.
_PLAIN_WORD = re.compile("[a-z]{,10}")
# Each is a pattern of its own and starts with plain text, which is found many times faster. A token
# may follow a letter, such as the last of a colour code or of an escaped line break.
_TOKEN_SHAPES = (
    # Not the end of a word such as task or disk.
    r"sk-(?<![aeiou]sk-)[A-Za-z0-9_-]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_[A-Za-z0-9_]{30,}",
    r"glpat-[A-Za-z0-9_-]{20,}",
    r"AKIA[A-Z0-9]{16}\b",
    r"AIza[A-Za-z0-9_-]{35}",
    r"xox[abprs]-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/[A-Za-z0-9/]+",
)


def _validate_pattern(_: object, field: "attrs.Attribute[str]", pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise DataError(f"not a regular expression: {error}", (field.name,)) from None


@attrs.frozen(kw_only=True)
class SecretPattern:
    name: str
    regex: str = attrs.field(validator=_validate_pattern)


@attrs.frozen(kw_only=True)
class RedactionSettings:
    extra_env_vars: list[str] = attrs.Factory(list)
    extra_patterns: list[SecretPattern] = attrs.Factory(list)
    min_value_length: int = attrs.field(default=8, validator=ge(1))


class Redactor:
    """Replaces the values of secret environment variables, and text that looks like a token."""

    def __init__(self, settings: RedactionSettings, secrets: list[tuple[str, str]]) -> None:
        """`secrets` are the values to hide beside those in the environment, each with its name."""
        self._settings = settings
        self._values = secrets
        self._lock = threading.Lock()
        self._patterns = [
            *((re.compile(shape), "token") for shape in _TOKEN_SHAPES),
            *((re.compile(extra.regex), extra.name) for extra in settings.extra_patterns),
        ]
        self.learn(os.environ)

    def learn(self, env: Mapping[str, str]) -> None:
        """Also hide the secrets among these variables."""
        learnt = {}
        for name, value in env.items():
            looks_secret = _SECRET_NAME.search(name) and not _PLAIN_WORD.fullmatch(value)
            if looks_secret or name in self._settings.extra_env_vars:
                # Output is redacted line by line, and sometimes while it is still JSON.
                for form in (*value.splitlines(), json.dumps(value)[1:-1]):
                    if len(form) >= self._settings.min_value_length:
                        learnt[form] = name
        with self._lock:
            values = dict(self._values) | learnt
            self._values = sorted(values.items(), key=lambda entry: -len(entry[0]))

    def is_secret(self, name: str, value: str) -> bool:
        """Whether a variable is to be kept from commands that agents have written."""
        named = _SECRET_NAME.search(name) or _GIVES_ACCESS.search(name)
        held = _LOGIN_IN_URL.search(value) or self.text(value) != value
        listed = name in self._settings.extra_env_vars
        return bool(named or held or listed) and not _NEEDED.fullmatch(name)

    def text(self, text: str) -> str:
        for value, name in self._values:
            text = text.replace(value, f"{MARK}{name}]")
        for pattern, name in self._patterns:
            text = pattern.sub(f"{MARK}{name}]".replace("\\", r"\\"), text)
        return text

    def data(self, data: Any) -> Any:
        """Plain data with each string in it redacted."""
        if isinstance(data, str):
            return self.text(data)
        if isinstance(data, Mapping):
            return {self.data(key): self.data(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.data(item) for item in data]
        return data
