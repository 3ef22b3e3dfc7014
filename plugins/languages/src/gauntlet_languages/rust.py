"""Rust, which keeps tests in the files that they test, and Cargo's settings."""

import re
from collections.abc import Sequence

import tree_sitter_rust
from tree_sitter import Node

from gauntlet.languages import Function, Language, Outline
from gauntlet_languages import syntax

_IS_A_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((?:all\()?test\b")
_NUMBER = re.compile(r"[iu](?:\d+|size)")
_NEUTRAL = {
    "bool": ("false", "true"),
    "f32": ("0.0", "1.0"),
    "f64": ("0.0", "1.0"),
    "String": ("Default::default()", '"x".into()'),
    "str": ('""', '"x"'),
    "Ordering": ("::core::cmp::Ordering::Equal", "::core::cmp::Ordering::Less"),
}
_OWNERS = ("impl_item", "trait_item", "mod_item")


class Rust(Language):
    suffixes = (".rs",)

    def outline(self, path: str, source: bytes) -> Outline:  # noqa: ARG002
        root = syntax.parse(tree_sitter_rust.language(), source)
        functions, tests, spans = [], [], []
        for item in syntax.statements(root):
            attributes = _attributes(item) if item.type != "attribute_item" else []
            if _has(attributes, _ONLY_IN_TESTS) or _has(attributes, _IS_A_TEST):
                spans.append((attributes[0].start_byte, item.end_byte))
        for node in syntax.of_type(root, "function_item"):
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            owners = syntax.ancestors(node, _OWNERS)
            names = [*map(_owner_name, owners), syntax.text(name)]
            if _has(attributes := _attributes(node), _IS_A_TEST):
                tests.append(syntax.source_test(names, [*attributes, node], name))
            elif body:
                is_helper = any(_has(_attributes(each), _ONLY_IN_TESTS) for each in (*owners, node))
                values = _neutral(node.child_by_field_name("return_type"))
                returns = [] if is_helper else [f"if true {{ return {each}; }}" for each in values]
                function = Function(
                    name=".".join(names),
                    line=syntax.line(node),
                    signature=syntax.tokens(node, without=[name, body]),
                    body=syntax.tokens(body),
                    stubs=syntax.early_returns(body, returns),
                )
                functions.append(function)
        return Outline(
            functions=functions, tests=tests, tokens=syntax.tokens(root), test_spans=spans
        )

    def is_test_file(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/|_)tests?\.rs$", path))

    def test_settings(self, path: str, source: bytes) -> str:
        if path.endswith("Cargo.toml"):
            keys = r"^(?:harness|test|doctest|autotests|default-members) *=.*"
            return syntax.matching_lines(source, keys)
        if re.search(r"\.cargo/config(?:\.toml)?$", path):
            return syntax.matching_lines(source, r"^(?:runner|test|RUST_TEST\w*) *=.*")
        return ""


def _attributes(item: Node) -> list[Node]:
    found = []
    while (before := item.prev_named_sibling) and before.type.endswith(
        ("attribute_item", "comment")
    ):
        item = before
        if item.type == "attribute_item":
            found.append(item)
    return found[::-1]


def _has(attributes: Sequence[Node], pattern: re.Pattern[str]) -> bool:
    return any(pattern.match(syntax.text(each)) for each in attributes)


def _owner_name(owner: Node) -> str:
    return syntax.field(owner, "name") or syntax.field(owner, "type").partition("<")[0]


def _neutral(kind: Node | None) -> Sequence[str]:
    """Expressions of a type. One that does not build, as it has no default, counts for nothing."""
    name = re.sub(r"<.*|^&(?:'\w+)? *", "", syntax.text(kind), flags=re.DOTALL).rpartition("::")[2]
    if kind is None or name in ("", "()"):
        return ["()"]
    arguments = kind.child_by_field_name("type_arguments")
    inner = arguments.named_child(0) if arguments else None
    if name == "Result":
        return [f"Ok({value})" for value in _neutral(inner)]
    if name == "Option":
        return ["None", *(f"Some({value})" for value in _neutral(inner)[:1])]
    if name == "!":
        return []
    return ["0", "1"] if _NUMBER.fullmatch(name) else _NEUTRAL.get(name, ["Default::default()"])
