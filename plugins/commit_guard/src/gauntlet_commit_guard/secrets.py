"""Recognising private keys and access tokens, and telling them from placeholders."""

import codecs
import re
from collections.abc import Iterator

import attrs

# Each starts with plain text, which is found many times faster.
_TOKENS = {
    "an Anthropic API key": rb"sk-ant-[a-z]+\d\d-[\w-]{80,}",
    "an OpenAI API key": rb"sk-(?:(?:proj|svcacct|admin)-[\w-]{80,}|\w{20}T3BlbkFJ\w{20})",
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{36,}",
    "a fine-grained GitHub token": rb"github_pat_\w{70,}",
    "a GitLab token": rb"glpat-[\w-]{20,}",
    "an AWS access key": rb"AKIA[A-Z2-7]{16}(?![\w+/])",
    "a Google API key": rb"AIzaSy[\w-]{33}(?![\w+/-])",
    "a Google OAuth secret": rb"GOCSPX-[\w-]{28}",
    "a Slack token": rb"xox[abeprs]-(?:\d+-)+[A-Za-z0-9]{24,}",
    "a Slack webhook": rb"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{24}",
    "a Stripe live key": rb"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{24,}",
    "an npm token": rb"npm_[A-Za-z0-9]{36}\b",
    "a PyPI token": rb"pypi-AgE[\w-]{100,}",
    "a Hugging Face token": rb"hf_[A-Za-z]{34}\b",
    "a SendGrid key": rb"SG\.[\w-]{22}\.[\w-]{43}",
    "an age private key": rb"AGE-SECRET-KEY-1[A-Z0-9]{58}",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _TOKENS.items()}
_PLACEHOLDER = re.compile(
    rb"example|sample|dummy|placeholder|redacted|your_|fake|abcdef|123456|(.)\1{5}", re.IGNORECASE
)
_FEWEST_DISTINCT_CHARACTERS = 10
# Long enough not to be an escape, such as `\n` or `%3D`.
_END_OF_OTHER_TEXT = re.compile(rb"(?:[A-Za-z0-9+/]{20}|(?<![\\%])[A-Za-z0-9]{3}|\w-)\Z")

_KEY_START = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----")
_PUTTY_KEY = re.compile(rb"Private-Lines: \d+\s+([A-Za-z0-9+/]{40,})")
_LONGEST_KEY = 20_000
# The smallest real key, for Ed25519, is one line of this length.
_KEY_LINE = re.compile(rb"(?<!\\)[A-Za-z0-9+/]{64,}")
_SHORTENED = re.compile(rb"\.\.\.|\xe2\x80\xa6")


@attrs.frozen
class Secret:
    """`value` is the text by which the same secret is recognised in another file."""

    kind: str
    line: int
    value: bytes = attrs.field(repr=False)


def find_secrets(content: bytes) -> list[Secret]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    secrets, line, counted = [], 1, 0
    for start, kind, value in sorted([*_tokens(content), *_private_keys(content)]):
        line, counted = line + content.count(b"\n", counted, start), start
        secrets.append(Secret(kind, line, value))
    return secrets


def _tokens(content: bytes) -> Iterator[tuple[int, str, bytes]]:
    for kind, pattern in _PATTERNS.items():
        for found in pattern.finditer(content):
            # A token may hold a fixed run of one letter, so only its end is looked at.
            if _looks_random(found[0][-40:]) and not _is_inside_other_text(content, found.start()):
                yield found.start(), kind, found[0]


def _private_keys(content: bytes) -> Iterator[tuple[int, str, bytes]]:
    for start in _KEY_START.finditer(content):
        end = content.find(b"-----", start.end(), start.end() + _LONGEST_KEY)
        body = content[start.end() : end] if content.startswith(b"-----END", end) else b""
        lines = [line for line in _KEY_LINE.findall(body) if _looks_random(line[-40:])]
        if lines and not _SHORTENED.search(body):
            # Keys of one type begin alike.
            yield start.start(), "a private key", lines[-1]
    for found in _PUTTY_KEY.finditer(content):
        yield found.start(), "a private key", found[1]


def _looks_random(text: bytes) -> bool:
    return len(set(text)) >= _FEWEST_DISTINCT_CHARACTERS and not _PLACEHOLDER.search(text)


def _is_inside_other_text(content: bytes, start: int) -> bool:
    """An embedded image, or a program's table of strings, can hold a token's prefix by chance."""
    return bool(_END_OF_OTHER_TEXT.search(content[max(start - 20, 0) : start]))
