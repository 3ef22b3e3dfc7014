"""Python, and pytest's settings."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import tree_sitter_python
from tree_sitter import Node

from gauntlet.languages import Edit, Function, Language, Outline
from gauntlet_languages import syntax

_TEST_FILE = re.compile(
    r"test_.*\.py|.*_tests?\.py|tests?\.py|conftest\.py|\.?pytest\.(?:ini|toml)"
)
_SETTINGS = {
    r"pyproject\.toml|setup\.cfg|tox\.ini": syntax.section(r"[^\]\n]*\bpytest"),
    r"\.?pytest\.(?:ini|toml)|(?:site|user)customize\.py|_?pytest\.py|.*\.pth": syntax.WHOLE_FILE,
}
_HOOKS_INTO_PYTEST = re.compile(r"\bpytest_\w+|\b_pytest\b|collect_ignore|autouse|\batexit\b")
_DOES_NOTHING = re.compile(r"pass|\.\.\.|return(?: None)?|raise NotImplementedError\b.*", re.DOTALL)
_NEUTRAL = {
    "bool": ("False", "True"),
    "int": ("0", "1"),
    "float": ("0.0", "1.0"),
    "str": ('""', '"x"'),
    "bytes": ('b""', 'b"x"'),
    "list": ("[]", "[None]"),
    "sequence": ("[]", "[None]"),
    "iterable": ("[]", "[None]"),
    "dict": ("{}", "{0: 0}"),
    "mapping": ("{}", "{0: 0}"),
    "set": ("set()", "{0}"),
}
_SCOPES = ("function_definition", "lambda", "class_definition")


class Python(Language):
    suffixes = (".py",)

    def outline(self, path: str, source: bytes) -> Outline:
        root = syntax.parse(tree_sitter_python.language(), source)
        functions, tests = [], []
        has_tests = self.is_test_file(path) or "test" in path
        for node in syntax.of_type(root, "function_definition"):
            classes = syntax.ancestors(node, ["class_definition"])
            names = [syntax.field(each, "name") for each in (*classes, node)]
            decorated = node.parent and node.parent.type == "decorated_definition"
            whole = node.parent if node.parent and decorated else node
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            if has_tests and names[-1].startswith("test"):
                tests.append(syntax.source_test(names, [whole], name))
            elif body:
                signature = syntax.tokens(whole, without=[name, body])
                function = Function(
                    name=".".join(names),
                    line=syntax.line(node),
                    signature=signature,
                    body=syntax.tokens(body),
                    stubs=tuple(_stubs(node, body, signature)),
                )
                functions.append(function)
        return Outline(functions=functions, tests=tests, tokens=syntax.tokens(root))

    def is_test_file(self, path: str) -> bool:
        return bool(_TEST_FILE.fullmatch(PurePosixPath(path).name))

    def test_settings(self, path: str, source: bytes) -> str:
        name = PurePosixPath(path).name
        if name == "conftest.py":
            # A plain fixture changes only the tests that ask for it.
            root = syntax.parse(tree_sitter_python.language(), source)
            parts = (syntax.text(node).replace("\r\n", "\n") for node in syntax.statements(root))
            return "\n".join(filter(_HOOKS_INTO_PYTEST.search, parts))
        patterns = (part for names, part in _SETTINGS.items() if re.fullmatch(names, name))
        return "".join(syntax.matching_lines(source, pattern) for pattern in patterns)


def _stubs(function: Node, body: Node, signature: tuple[str, ...]) -> Iterator[Edit]:
    """The docstring stays first, as it may hold doctests.

    The old body stays too, or a test that only reads the file's text would seem to notice the code.
    """
    code = [each for each in syntax.statements(body) if not syntax.is_docstring(each)]
    if not code or (len(code) == 1 and _DOES_NOTHING.fullmatch(syntax.text(code[0]))):
        return
    exits = list(syntax.of_type(body, "yield", *_SCOPES))
    returns = syntax.of_type(body, "return_statement", *_SCOPES)
    if any(node.type == "yield" for node in exits):
        is_context = any(word.endswith("contextmanager") for word in signature)
        bodies = ["yield; return" if is_context else "return"]
    elif any(node.type == "return_statement" and node.named_children for node in returns):
        kind = syntax.field(function, "return_type").partition("[")[0].rpartition(".")[2]
        bodies = [f"return {value}" for value in _NEUTRAL.get(kind.lower(), ("None", "True"))]
    else:
        bodies = ["return None"]
    start = code[0].start_byte
    before = (function.text or b"")[: start - function.start_byte].rpartition(b"\n")[2]
    separator = f"\n{before.decode()}" if before.isspace() else "; "
    yield from (Edit(start, start, each + separator) for each in bodies)
