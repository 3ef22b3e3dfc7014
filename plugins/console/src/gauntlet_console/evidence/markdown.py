"""Renders Markdown as inert HTML: no raw HTML, no images and no clickable links."""

import difflib
import math
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from gauntlet_console.evidence.highlighting import highlighted, visible

_TEXT_BLOCKS = ("paragraph_open", "heading_open", "hr")
_TEXT_BLOCK_ENDS = ("paragraph_close", "heading_close", "hr")
_LANGUAGES = {"gauntlet-phases": "yaml"}
_WORD = re.compile(r"[^\W\d_]+")
_HIDDEN_WORDS = Markup(
    '<p class="callout bad"><b>Words in the source that do not show below:</b> {}</p>'
)
_LINE_BUTTON = Markup(
    '<button type="button" class="line" tabindex="-1" data-line="{0}" data-quote="{1}" '
    'aria-label="Comment on line {0}">{0}</button>'
)


def _code(code: str, language: str, _options: str) -> str:
    lines = highlighted(code.split("\n"), language=_LANGUAGES.get(language, language))
    return "\n".join(lines)


def _link_open(_: RendererHTML, tokens: Sequence[Token], index: int, *_rest: Any) -> str:
    return f'<span class="address" data-address="{escape(tokens[index].attrs["href"])}">'


_markdown = MarkdownIt("commonmark", {"html": False, "highlight": _code})
# References are disabled because their definitions are not rendered, so they could hide text.
# Entities are disabled because they could encode invisible characters.
_markdown.enable(["table", "strikethrough"]).disable(["image", "autolink", "reference", "entity"])
_markdown.add_render_rule("link_open", _link_open)
_markdown.add_render_rule("link_close", lambda *_: "</span>")


def render(text: str) -> Markup:
    return _html(_parse(text))


def render_for_review(text: str, before: str, remarks: Mapping[int, Markup]) -> Markup:
    """Render `text` with comment buttons, and mark the changes since `before`.

    Each block has a button, and so has each line of code and each row of a table. `remarks` maps
    line numbers to HTML, which is placed below the block, line or row that contains the line.
    """
    margin, parsed, tokens = _Margin(text, before, remarks), _parse(text), list[Token]()
    if hidden := _dropped_words(visible(text), parsed):
        tokens.append(_raw(_HIDDEN_WORDS.format(" ".join(hidden))))
    first = last = 0
    for previous, token in pairwise([_raw(""), *parsed]):
        if token.map and token.type in (*_TEXT_BLOCKS, "tr_open"):
            first, last = token.map[0] + 1, token.map[1]
        if token.type in ("fence", "code_block"):
            tokens += map(_raw, _code_lines(token, margin))
        elif token.type == "tr_open":
            tokens.append(_raw(_across_the_table(margin.removed_up_to(last))))
            tokens.append(_raw(f'<tr class="block{margin.added_class(first, last)}">'))
        elif previous.type == "tr_open":
            tokens += (token, _raw(margin.button(first)))
        elif token.type == "tr_close":
            tokens += (token, _raw(_across_the_table(margin.remarks_up_to(last))))
        else:
            if token.type in _TEXT_BLOCKS:
                opening = f'<div class="block{margin.added_class(first, last)}">'
                tokens += map(_raw, (margin.removed_up_to(last), opening, margin.button(first)))
            tokens.append(token)
            if token.type in _TEXT_BLOCK_ENDS:
                tokens += map(_raw, ("</div>", margin.remarks_up_to(last)))
    tokens += map(_raw, (margin.removed_up_to(math.inf), margin.remarks_up_to(math.inf)))
    return _html(tokens)


class _Margin:
    """What goes beside and between a document's lines. Ask for it from the top down."""

    def __init__(self, text: str, before: str, remarks: Mapping[int, Markup]) -> None:
        self._lines = text.split("\n")
        self._added, removed = _differences(before.split("\n"), self._lines)
        self._removed, self._remarks = (
            deque(sorted(removed.items())),
            deque(sorted(remarks.items())),
        )

    def button(self, line: int) -> Markup:
        return _LINE_BUTTON.format(line, visible(self._lines[line - 1].strip()[:200]))

    def added_class(self, first: int, last: int) -> str:
        return "" if self._added.isdisjoint(range(first, last + 1)) else " added"

    def removed_up_to(self, line: float) -> str:
        return "".join(_pop_up_to(line, self._removed))

    def remarks_up_to(self, line: float) -> str:
        return "".join(_pop_up_to(line, self._remarks))


def _code_lines(token: Token, margin: _Margin) -> Iterator[str]:
    start, end = token.map or (0, 0)
    language = token.info.strip().partition(" ")[0]
    lines = _code(token.content.removesuffix("\n"), language, "").split("\n")
    yield '<div class="listing">'
    # The lines of a fenced block start below its opening fence.
    numbers = range(start + (2 if token.type == "fence" else 1), end + 1)
    for number, code in zip(numbers, lines, strict=False):
        yield margin.removed_up_to(number)
        yield f'<div class="block{margin.added_class(number, number)}">'
        yield f"{margin.button(number)}<code>{code}</code></div>{margin.remarks_up_to(number)}"
    yield f"{margin.removed_up_to(end)}</div>{margin.remarks_up_to(end)}"


def _across_the_table(html: str) -> str:
    return html and f'<tr class="across"><td colspan="99">{html}</td></tr>'


def _dropped_words(source: str, tokens: list[Token]) -> list[str]:
    """The words that rendering drops, such as extra table cells. Agents still read them."""
    leaves = (leaf for token in tokens for leaf in token.children or [token])
    texts = (
        f"{leaf.content} {unquote(str(leaf.attrs.get('href', '')))} {leaf.info.partition(' ')[0]}"
        for leaf in leaves
    )
    shown = Counter(word for text in texts for word in _WORD.findall(text))
    return list((Counter(_WORD.findall(source)) - shown).elements())


def _pop_up_to(line: float, waiting: deque[tuple[int, Markup]]) -> Iterator[Markup]:
    while waiting and waiting[0][0] <= line:
        yield waiting.popleft()[1]


def _differences(old: list[str], new: list[str]) -> tuple[set[int], dict[int, Markup]]:
    """The numbers of the added lines, and the HTML of the text removed before each line."""
    added, removed = set[int](), {}
    matcher = difflib.SequenceMatcher(None, old, new)
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        if kind != "equal":
            added.update(range(start + 1, end + 1))
            if gone := "\n".join(old[old_start:old_end]).strip("\n"):
                removed[start + 1] = Markup('<del class="removed">{}</del>').format(visible(gone))
    return added, removed


def _parse(text: str) -> list[Token]:
    tokens = _markdown.parse(visible(text))
    for token in tokens:
        # A cell's alignment is an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
    return tokens


def _raw(html: str) -> Token:
    return Token("html_block", "", 0, content=html)


def _html(tokens: list[Token]) -> Markup:
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
