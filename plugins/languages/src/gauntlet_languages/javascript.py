"""JavaScript and TypeScript, and the settings of vitest, Jest and their like."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from gauntlet.languages import Edit, Function, Language, Outline, SourceTest
from gauntlet_languages import syntax

_RUNNERS_OWN = r"(?:vitest|jest)[.\w-]*\.(?:[cm]?[jt]s|json)|\.mocharc.*|setup-?[Tt]ests?\.\w+"
_TEST_FILE = re.compile(rf".*[._-](?:test|spec)(?:-d)?\.[cm]?[jt]sx?|test\.[cm]?js|{_RUNNERS_OWN}")
_NOT_THE_PRODUCT = re.compile(r".*\.(?:config|d|min|stories|bench)\.\w+")
_TEST_CALL = re.compile(r"[xf]?(?:it|test)(?:\.(?!describe|extend|before|after)\w+.*)?", re.DOTALL)
_GROUP_CALL = re.compile(r"(?:test\.)?[xf]?(?:describe|suite|context)(?:\..*)?", re.DOTALL)
_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_NEUTRAL = {"boolean": ("false", "true"), "number": ("0", "1"), "string": ('""', '"x"')}
# TypeScript would take `true` for a constant, and report the old body as unreachable.
_ALWAYS = "Number(1)"


class JavaScript(Language):
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")

    def outline(self, path: str, source: bytes) -> Outline:
        if _NOT_THE_PRODUCT.fullmatch(path):
            return Outline()
        typed = "ts" in PurePosixPath(path).suffix
        grammar = tree_sitter_javascript.language
        if typed:
            typescript = tree_sitter_typescript
            grammar = (
                typescript.language_tsx if path.endswith("x") else typescript.language_typescript
            )
        root = syntax.parse(grammar(), source)
        has_tests = self.is_test_file(path) or re.search("test|spec", path)
        return Outline(
            functions=list(_functions(root, typed=typed)),
            tests=list(_tests(root)) if has_tests else [],
            tokens=syntax.tokens(root),
        )

    def is_test_file(self, path: str) -> bool:
        return bool(_TEST_FILE.fullmatch(PurePosixPath(path).name))

    def test_settings(self, path: str, source: bytes) -> str:
        name = PurePosixPath(path).name
        if name == "package.json":
            return _settings_in_manifest(source)
        if re.fullmatch(_RUNNERS_OWN, name) or (name.startswith("vite.") and b"test" in source):
            return syntax.matching_lines(source, syntax.WHOLE_FILE)
        return ""


def _settings_in_manifest(source: bytes) -> str:
    try:
        manifest = json.loads(source)
        scripts = {k: v for k, v in manifest.get("scripts", {}).items() if "test" in k}
    except (ValueError, AttributeError, RecursionError):
        return ""
    settings = scripts | {key: manifest[key] for key in ("jest", "mocha", "ava") if key in manifest}
    return json.dumps(settings, indent=2, sort_keys=True) if settings else ""


def _functions(root: Node, *, typed: bool) -> Iterator[Function]:
    for node in syntax.of_type(root, *_FUNCTIONS):
        if body := node.child_by_field_name("body"):
            classes = (syntax.field(each, "name") for each in syntax.ancestors(node, _CLASSES))
            signature = syntax.tokens(node, without=[node.child_by_field_name("name"), body])
            yield Function(
                name=".".join(filter(None, [*classes, _name(node)])),
                line=syntax.line(node),
                signature=signature,
                body=syntax.tokens(body),
                stubs=_stubs(node, body, " as any" if typed else ""),
            )


def _name(function: Node) -> str:
    """Its own name, or that of what it is assigned to, or the call that it is passed to."""
    holder = function.parent or function
    names = (syntax.field(holder, key) for key in ("name", "key", "left", "property"))
    if name := syntax.field(function, "name") or next(filter(None, names), ""):
        return name
    if holder.type == "arguments" and holder.parent:
        callee = syntax.field(holder.parent, "function")[-40:]
        labels = [syntax.text(each) for each in holder.named_children if each.type == "string"]
        return f"the callback of {callee}({', '.join(labels[:1])})"
    return "(anonymous)"


def _stubs(function: Node, body: Node, cast: str) -> tuple[Edit, ...]:
    declared = syntax.field(function, "return_type").lstrip(": ")
    declared = re.sub(r"^Promise<(.*)>$", r"\1", declared)
    neutral = ("[]", "[0]") if declared.endswith("[]") else ("undefined", "true")
    values = [value + cast for value in _NEUTRAL.get(declared, neutral)]
    if body.type != "statement_block":
        start = body.start_byte
        return tuple(Edit(start, start, f"{_ALWAYS} ? ({value}) : ") for value in values)
    if syntax.field(function, "name") == "constructor" and "super" in syntax.tokens(body):
        return ()
    returns = syntax.of_type(body, "return_statement", *_FUNCTIONS)
    if not any(node.type == "return_statement" and node.named_children for node in returns):
        values = [""]
    return syntax.early_returns(body, [f"if ({_ALWAYS}) return {value};" for value in values])


def _tests(root: Node) -> Iterator[SourceTest]:
    for call in syntax.outermost(root, lambda node: _title(node, _TEST_CALL) is not None):
        around = syntax.ancestors(call, ["call_expression"])
        titles = [*(_title(each, _GROUP_CALL) for each in around), _title(call, _TEST_CALL)]
        names = [re.sub(r"\\(.)", r"\1", syntax.text(each)[1:-1]) for each in titles if each]
        yield syntax.source_test(names, [call], titles[-1])


def _title(call: Node, callee: re.Pattern[str]) -> Node | None:
    """The string that names a test or a group, if `call` makes one."""
    if call.type != "call_expression" or not callee.fullmatch(syntax.field(call, "function")):
        return None
    arguments = call.child_by_field_name("arguments")
    first = arguments.named_child(0) if arguments and arguments.named_child_count else None
    return first if first and first.type in ("string", "template_string") else None
