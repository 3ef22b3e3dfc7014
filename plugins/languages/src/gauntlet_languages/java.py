"""Java, and the settings of Maven's and Gradle's tests."""

import re
from pathlib import PurePosixPath

import tree_sitter_java

from gauntlet.languages import Function, Language, Outline
from gauntlet_languages import syntax

_IS_A_TEST = re.compile(r"@(?:\w+\.)*\w*Test(?:Factory)?\b")
_CLASSES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_NUMBER = re.compile(r"byte|short|char|int|long|float|double")
_NEUTRAL = {
    "void": ("",),
    "boolean": ("false", "true"),
    "Boolean": ("false", "true"),
    "Integer": ("0", "1"),
    "String": ('""', '"x"'),
    "List": ("java.util.Collections.emptyList()",),
    "Set": ("java.util.Collections.emptySet()",),
    "Map": ("java.util.Collections.emptyMap()",),
    "Optional": ("java.util.Optional.empty()",),
}
_SETTINGS = {
    r"pom\.xml": r"surefire-plugin<(?s:.*?)</plugin>|^.*(?:skipTests|maven\.test\.).*",
    r"build\.gradle(?:\.kts)?": r"^.*\b[Tt]est\b.*\{ *(?:\n[\t ].*|\n$)*",
    r"maven\.config|junit-platform\.properties": syntax.WHOLE_FILE,
}


class Java(Language):
    suffixes = (".java",)

    def outline(self, path: str, source: bytes) -> Outline:  # noqa: ARG002
        root = syntax.parse(tree_sitter_java.language(), source)
        functions, tests = [], []
        for node in syntax.of_type(root, "method_declaration"):
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            names = [
                syntax.field(each, "name") for each in (*syntax.ancestors(node, _CLASSES), node)
            ]
            if _IS_A_TEST.search(syntax.text(node.children[0])):
                tests.append(syntax.source_test(names, [node], name))
            elif body:
                kind = syntax.field(node, "type").partition("<")[0]
                values = ("0", "1") if _NUMBER.fullmatch(kind) else _NEUTRAL.get(kind, ("null",))
                returns = [f"if (true) return {value};" for value in values]
                function = Function(
                    name=".".join(names),
                    line=syntax.line(name or node),
                    signature=syntax.tokens(node, without=[name, body]),
                    body=syntax.tokens(body),
                    stubs=syntax.early_returns(body, returns),
                )
                functions.append(function)
        return Outline(functions=functions, tests=tests, tokens=syntax.tokens(root))

    def is_test_file(self, path: str) -> bool:
        return path.endswith(("Test.java", "Tests.java")) and "src/main/" not in path

    def test_settings(self, path: str, source: bytes) -> str:
        name = PurePosixPath(path).name
        patterns = (part for names, part in _SETTINGS.items() if re.fullmatch(names, name))
        return "".join(syntax.matching_lines(source, pattern) for pattern in patterns)
