"""The rules of `policy.yaml`: their format, and what each one matches."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

import attrs

from gauntlet import ToolCall, YamlNode, one_line
from gauntlet_judge_policy import paths
from gauntlet_judge_policy.assessor import Assessor
from gauntlet_judge_policy.effects import Action, Doubt, FileAccess, for_display
from gauntlet_judge_policy.paths import Parts
from gauntlet_judge_policy.zones import Zone, has_key_name

_HOST_PATTERN = re.compile(r"[\w.*-]+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:]*")
_MAX_PIPELINE_STAGES = 8
_TOOL_ALIASES = {"apply_patch": ("write", "edit"), "MultiEdit": ("edit",), "view_image": ("read",)}
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]+")


@attrs.frozen(slots=False)
class Subject:
    """An action, with the views of it that a user's rule is matched against."""

    call: ToolCall
    action: Action
    assessor: Assessor

    @cached_property
    def text(self) -> str:
        if self.call.tool == "Bash":
            return _command_line(self.action)
        command = self.call.input.get("command")
        texts = (value for value in self.call.input.values() if isinstance(value, str))
        return command if isinstance(command, str) else " ".join((self.call.tool, *texts))

    @cached_property
    def pipeline(self) -> str:
        """The whole pipeline up to this command, followed by any stdin that may be code."""
        stages, action = [self.text], self.action
        while action.piped_from and len(stages) < _MAX_PIPELINE_STAGES:
            action = action.piped_from
            stages.insert(0, _command_line(action))
        is_understood = all(isinstance(effect, FileAccess) for effect in self.action.effects)
        code = (
            ""
            if is_understood and not self.action.runs_inline_code
            else for_display(self.action.stdin)
        )
        return f"{' | '.join(stages)} {code}".rstrip()

    @cached_property
    def real_paths(self) -> list[Parts]:
        accesses = (effect for effect in self.action.effects if isinstance(effect, FileAccess))
        return [place for access in accesses for place in self.assessor.real_paths(access)]

    @cached_property
    def invocations(self) -> list[Sequence[str]]:
        """The command, and each script that it runs, as if the script were called directly."""
        words, effects = self.action.words, self.action.effects
        run = {
            posixpath.basename(e.path)
            for e in effects
            if isinstance(e, FileAccess) and e.mode == "run"
        }
        scripts = (n for n, word in enumerate(words) if n and posixpath.basename(word) in run)
        return [words, *(words[n:] for n in scripts)]

    def is_outside(self, place: Parts) -> bool:
        zone_map = self.assessor.zone_map
        return not paths.within(place, zone_map.root) and zone_map.zone(place) is not Zone.DEVICE

    def is_credential(self, place: Parts) -> bool:
        return self.assessor.zone_map.zone(place) is Zone.CREDENTIAL or has_key_name(place)


@attrs.frozen(kw_only=True)
class Examples:
    match: list[str] = attrs.Factory(list)
    no_match: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Rule:
    name: str
    description: str = ""
    applies_to_tools: list[str] | None = None
    pipeline_step_only: bool = False
    risk_category: str | None = None
    commands: list[str] = attrs.Factory(list)
    command_patterns: list[str] = attrs.Factory(list)
    path_patterns: list[str] = attrs.Factory(list)
    path_escape: bool = False
    credential_path: bool = False
    credential_outside_repo: bool = False
    examples: Examples = Examples()
    # For the user's own records.
    id: str | int | None = None
    version: str | int | float | None = None
    ratified: bool = False

    def matches(self, subject: Subject, *, allowing: bool = False) -> bool:
        """Whether the rule has conditions and all of them match. Allow rules are stricter."""
        call = subject.call
        names = {call.tool.lower(), *_TOOL_ALIASES.get(call.tool, ())}
        tools = self.applies_to_tools
        if tools is not None and names.isdisjoint(map(str.lower, tools)):
            return False
        if self.pipeline_step_only and call.scope.step is None:
            return False
        results = self._matchers(subject, allowing=allowing)
        return next(results, False) and all(results)

    def resolves(self, doubt: Doubt, subject: Subject) -> bool:
        """Whether this matching allow rule is specific enough to resolve `doubt`."""
        match doubt:
            case Doubt.UNFAMILIAR:
                return True
            case Doubt.RISKY:
                return bool(self.commands) or any(
                    re.fullmatch(pattern, subject.text, re.IGNORECASE)
                    for pattern in self.command_patterns
                )
            case Doubt.OUTSIDE:
                outside = map(paths.join, filter(subject.is_outside, subject.real_paths))
                return all(_search(self.path_patterns, path) for path in outside)
        return False

    def _matchers(self, subject: Subject, *, allowing: bool) -> Iterator[bool]:
        if self.commands:
            compare = _starts_with if allowing else _contains_in_order
            forms = [subject.action.words] if allowing else subject.invocations
            yield any(
                compare(words, shlex.split(each)) for words in forms for each in self.commands
            )
        if self.command_patterns:
            texts = {subject.text} if allowing else {subject.text, subject.pipeline}
            yield any(_search(self.command_patterns, text) for text in texts)
        if self.path_patterns:
            yield any(
                _search(self.path_patterns, paths.join(place)) for place in subject.real_paths
            )
        if self.path_escape:
            yield any(map(subject.is_outside, subject.real_paths))
        if self.credential_path:
            yield any(map(subject.is_credential, subject.real_paths))
        if self.credential_outside_repo:
            yield any(map(subject.is_credential, filter(subject.is_outside, subject.real_paths)))


@attrs.frozen(kw_only=True)
class Network:
    allow: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Policy:
    version: int = 1
    network: Network = Network()
    deny: list[Rule] = attrs.Factory(list)
    ask: list[Rule] = attrs.Factory(list)
    allow: list[Rule] = attrs.Factory(list)

    def rules(self) -> Iterator[tuple[str, int, Rule]]:
        """Yield (list name, index, rule) for each rule."""
        for kind, rules in (("deny", self.deny), ("ask", self.ask), ("allow", self.allow)):
            for index, rule in enumerate(rules):
                yield kind, index, rule


def read_policy(document: YamlNode) -> Policy:
    policy = Policy() if document.value is None else document.read(Policy)
    for index, host in enumerate(policy.network.allow):
        if not _HOST_PATTERN.fullmatch(host):
            raise document["network"]["allow"][index].error(
                f"{host!r} is not a host; leave out the scheme, the port and the path"
            )
    for kind, index, rule in policy.rules():
        _check(rule, document[kind][index])
    return policy


def _check(rule: Rule, node: YamlNode) -> None:
    for index, command in enumerate(rule.commands):
        try:
            words = shlex.split(command)
        except ValueError:
            raise node["commands"][index].error("has an unclosed quote; close it") from None
        if not words:
            raise node["commands"][index].error("is empty; name a program, or remove it")
    for index, pattern in enumerate(rule.path_patterns):
        if re.match(r"\^\w", pattern):
            raise node["path_patterns"][index].error("paths are absolute; write / in place of ^")
    for key in ("command_patterns", "path_patterns"):
        for index, pattern in enumerate(getattr(rule, key)):
            if "\b" in pattern:
                raise node[key][index].error("holds a backspace; put \\b in single quotes")
            try:
                re.compile(pattern, re.IGNORECASE)
            except (re.error, OverflowError, RecursionError) as error:
                raise node[key][index].error(
                    f"not a valid regular expression ({one_line(str(error))}); "
                    "put a backslash before a character to match it literally"
                ) from None


def _search(patterns: Sequence[str], text: str) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)


def _command_line(action: Action) -> str:
    """Return the command without its prose, so that `grep "git push"` is not a push."""
    prose, words = Counter(action.prose), []
    for word in reversed(action.words):
        # Prose may be attached to its option, as in `--grep=TEXT` and `-mTEXT`.
        values = (word, word.partition("=")[2], word[2:]) if word.startswith("-") else (word,)
        if text := next((value for value in values if prose[value] > 0), ""):
            prose[text] -= 1
            words.append(word.removesuffix(text) + "…")
        else:
            words.append(shlex.quote(for_display(word)) if " " in word else for_display(word))
    return " ".join((*reversed(words), *map(for_display, action.redirects)))


def _starts_with(words: Sequence[str], patterns: Sequence[str]) -> bool:
    return len(words) >= len(patterns) and all(map(fnmatchcase, words, patterns))


def _contains_in_order(words: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether the program matches, in any folder, and its arguments include the given ones."""
    if not words or not fnmatchcase(posixpath.basename(words[0]), posixpath.basename(patterns[0])):
        return False
    rest = iter(words[1:])
    ordered = [pattern for pattern in patterns[1:] if not pattern.startswith("-")]
    options = [pattern for pattern in patterns[1:] if pattern.startswith("-")]
    return all(any(fnmatchcase(word, pattern) for word in rest) for pattern in ordered) and all(
        _has_option(words[1:], option) for option in options
    )


def _has_option(words: Sequence[str], option: str) -> bool:
    """Short options count in any order and grouping, so `-rf` is also `-f -r`."""
    if _SHORT_OPTIONS.fullmatch(option):
        letters = "".join(filter(_SHORT_OPTIONS.fullmatch, words))
        if set(option) <= set(letters):
            return True
    return any(fnmatchcase(word, option) or word.startswith(f"{option}=") for word in words)
