"""Go."""

import re

import attrs
import tree_sitter_go
from tree_sitter import Node

from gauntlet.languages import Function, Language, Outline
from gauntlet_languages import syntax

_TEST = re.compile(r"(?!TestMain$)(?:Test|Example|Fuzz)\w*")
_NILABLE = re.compile(r"\*|\[\]|map\[|(?:chan|func|interface|error|any)\b|<-")
_NUMBER = re.compile(r"u?int\d*|float\d+|byte|rune")


class Go(Language):
    suffixes = (".go",)

    def outline(self, path: str, source: bytes) -> Outline:
        root = syntax.parse(tree_sitter_go.language(), source)
        functions, tests = [], []
        for node in syntax.of_type(root, "function_declaration", "method_declaration"):
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            receiver = node.child_by_field_name("receiver")
            if self.is_test_file(path) and not receiver and _TEST.fullmatch(syntax.text(name)):
                test = syntax.source_test([syntax.text(name)], [node], name)
                has_output = re.search(r"(?i)// *(?:unordered )?output:", test.text)
                tests.append(attrs.evolve(test, asserts=True) if has_output else test)
            elif body:
                owners = list(syntax.of_type(receiver, "type_identifier")) if receiver else []
                function = Function(
                    name=".".join(map(syntax.text, [*owners[:1], name])),
                    line=syntax.line(node),
                    signature=syntax.tokens(node, without=[name, body]),
                    body=syntax.tokens(body),
                    stubs=syntax.early_returns(body, _returns(node)),
                )
                functions.append(function)
        return Outline(functions=functions, tests=tests, tokens=syntax.tokens(root))

    def is_test_file(self, path: str) -> bool:
        return path.endswith("_test.go")

    def test_settings(self, path: str, source: bytes) -> str:
        main = r"^func TestMain\(.*(?:\n[\t ].*|\n$)*"
        return syntax.matching_lines(source, main) if self.is_test_file(path) else ""


def _returns(function: Node) -> list[str]:
    result = function.child_by_field_name("result")
    types = [syntax.text(result)] if result else []
    if result and result.type == "parameter_list":
        types = [
            syntax.field(each, "type")
            for each in syntax.statements(result)
            for _ in range(len(each.children_by_field_name("name")) or 1)
        ]
    choices = [_neutral(" ".join(name.split())) for name in types]
    values = (", ".join(each[index] for each in choices) for index in (0, -1))
    return [f"if true {{ return {value} }};" for value in dict.fromkeys(values)]


def _neutral(kind: str) -> tuple[str, ...]:
    if _NUMBER.fullmatch(kind):
        return ("0", "1")
    if _NILABLE.match(kind):
        return ("nil",)
    return {"bool": ("false", "true"), "string": ('""', '"x"')}.get(kind, (f"*new({kind})",))
