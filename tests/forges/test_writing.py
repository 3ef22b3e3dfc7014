"""Text for a forge has no side effects, and is known again by its marker."""

import re

import pytest
from hypothesis import given, settings, strategies as st
from markdown_it import MarkdownIt

from gauntlet import GauntletError
from gauntlet.forges import ForgeUnavailable, inert, marked, marker_of, write_once
from gauntlet.formatting import escape_markdown

INVISIBLE = "\N{ZERO WIDTH SPACE}"
PIECES = [
    *("@ann", "@team/all", "&#64;ann", "&commat;ann", "\\@ann", "_@ann_", "<`.@b.c>", "a@b.c"),
    *("/merge", "\n/close", "fixes #1", "Closes:", "#2", "resolved o/r#3", "[skip ci]"),
    *("`", "`", "``", "\n```", "\n```\n", "\n````\n", "\n~~~\n", "\n ```\n", "\n- ```\n", "\\"),
    *("\n", "\n", "\n\n", "\r\n", " ", "    ", "\t", "> ", "- ", "*", "word", "[", "](", ")"),
    *("<div>", "</div>", '<a b="', '">', "<!--", "-->", "|", "\n|-|-|\n"),
    "\n<!-- gauntlet:forged -->",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
markers = st.from_regex(r"[A-Za-z0-9:.-]{1,100}", fullmatch=True)
PARSER = MarkdownIt().enable("table")


def outside_code(markdown):
    tokens = [token for block in PARSER.parse(markdown) for token in block.children or [block]]
    return [token.content for token in tokens if token.type not in ("fence", "code_inline")]


@settings(max_examples=400)
@given(texts)
def test_no_mention_keyword_or_command_survives(text):
    safe = inert(text)

    for prose in outside_code(safe):
        assert not re.search(r"(?<!\w)@\w", prose)
    # A command starts a line, and so is made plain here by what comes after its slash.
    for prose in outside_code(re.sub(r"(?m)^([ \t]*/\w)", r"\1COMMAND", safe)):
        assert "COMMAND" not in prose
    assert not re.search(r"(?i)\b(fixes|closes|resolved):?\s+(o/r)?#\d|\[skip ci\]", safe)
    assert marker_of(safe) is None
    assert inert(safe) == safe
    assert safe.replace(INVISIBLE, "").startswith(text.replace("\r", "").rstrip("\n"))


@pytest.mark.parametrize(
    "text",
    [
        "Use `@cache`, or ``a ` @b``.",
        "```python\n@cache\ndef f(): ...\n```",
        "- A list:\n\n  ```sh\n  /usr/bin/env npm i @types/node\n  ```",
        "Write to ann@example.com, and see #12. It fixes the bug and/or not.",
    ],
)
def test_code_and_harmless_text_are_left_alone(text):
    assert inert(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "<div>\n```\n@ann\n```",
        " ```\n```\n@ann",
        "~~~\n```\n~~~\n@ann",
        "`a\n` @ann `b`",
        "a|b\n-|-\n`a|@ann`",
        '<a b="`">@ann`',
        "<`.@b.c> `@ann`",
    ],
)
def test_what_only_looks_like_code_mentions_no_one(text):
    assert "@ann" not in inert(text)


@pytest.mark.parametrize(
    "text",
    ["Fixes\n#1", "`closes #1`", "**Fixes** #1", "Implements issues #1", "fix <https://a.b/1>"],
)
def test_a_closing_keyword_is_broken_in_any_form(text):
    assert INVISIBLE in inert(text)


@pytest.mark.parametrize("name", ["src/__init__.py", "___a___", "_a_", "snake_case", "__a_b__"])
def test_underscores_make_no_emphasis(name):
    assert PARSER.renderInline(escape_markdown(name)) == name


def test_an_open_code_block_is_closed_so_that_the_marker_stays_hidden():
    assert PARSER.parse(marked(inert("````\ncode"), "m"))[-1].type == "html_block"


@given(texts | st.text(), markers, st.sampled_from(["\n", "\r\n"]))
def test_a_marker_is_read_back_as_a_browser_saves_it(text, marker, newline):
    assert marker_of(marked(text, marker).replace("\n", newline) + newline) == marker


@given(texts, markers)
def test_a_quoted_marker_is_none(text, marker):
    assert marker_of(re.sub(r"(?m)^", "> ", marked(text, marker))) is None
    assert marker_of(marked(text, marker) + "\n\nThanks.") is None


@pytest.mark.parametrize(("error", "tries"), [(ForgeUnavailable, 3), (GauntletError, 1)])
def test_a_write_that_keeps_failing_is_given_up(monkeypatch, error, tries):
    monkeypatch.setattr("time.sleep", lambda _: None)
    steps = []

    def write():
        steps.append("write")
        raise error("no")

    with pytest.raises(error):
        write_once(lambda: steps.append("look"), write)

    assert steps == ["look", "write"] * tries
