"""Finds the public API in the code, and prints it as docs/api.md."""

import ast
import inspect
import pkgutil
import re
import sys
import textwrap
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

import gauntlet
from gauntlet import _released
from gauntlet._contracts import hookspecs
from gauntlet._drive.readiness import Readiness
from gauntlet._project.pipeline import Stage
from gauntlet._record.step_state import Attempt, Feedback
from gauntlet._record.transitions import Action

# Members that only Gauntlet's own modules use.
NOT_PROMISED = {
    "Assets": "freeze overriding",
    "Config": "check_path redactor",
    "Git": "commit_env mark status snapshot timeouts",
    "Identity": "as_env",
    "Judge": "open_gate",
    "ModelServer": "answer daemon_threads",
    "Plugins": "asset_folders broadcast import_offers load_all offers_of require_loaded without",
    "Project": "store",
    "Run": "journal process_tag",
    "RunState": "apply incomplete_rollback session_usage worktree",
    "Tree": "foreign present remove siblings unlock unregister",
    "ToolGate": "count_run",
}
# Only Gauntlet creates these, so their constructors are not promised.
MADE_BY_GAUNTLET = {
    "Artifacts",
    "Assets",
    "Config",
    "Drive",
    "Judge",
    "Landing",
    "RunState",
    "ScratchTree",
    "StepCheck",
    "StepContext",
    "StepState",
    "ToolGate",
    "Turn",
    "YamlNode",
}
# A plugin gets these from other public objects, and cannot import them.
RETURNED = (Action, Attempt, Feedback, Readiness, Stage)
OPERATORS = ("__add__", "__call__", "__getitem__")
SHOWN_DECORATORS = {
    "classmethod": "classmethod",
    "staticmethod": "staticmethod",
    "contextmanager": "contextmanager",
    "property": "property",
    "cached_property": "property",
}
WIDTH = 100
HEAD = """# The public API

```python
import gauntlet

run = gauntlet.Project.find().run("add-export")
print(run.status, run.state.totals.cost_usd)
```

Everything on this page keeps working in later releases, and so do the keys of `config.core`.
Anything else may change. [Hooks](hooks.md) has an example of each hook.
`make api` generates this page from the code.

A class marked `@attrs` takes its fields as arguments. `kw_only` means that you must name them.
"""


def public_modules():
    names = sorted(found.name for found in pkgutil.iter_modules(gauntlet.__path__))
    return [gauntlet, *(import_module(f"gauntlet.{n}") for n in names if not n.startswith("_"))]


def public_names(module):
    """The module's public objects by name, without its submodules."""
    if hasattr(module, "__all__"):
        names = module.__all__
    else:
        names = [name for name in definitions(module) if not name.startswith("_")]
    things = {name: getattr(module, name) for name in names}
    return {name: thing for name, thing in things.items() if not inspect.ismodule(thing)}


def hooks():
    """The hook specs of the kernel and of all installed plugins, by name."""
    plugins = [point.load() for point in sorted(entry_points(group="gauntlet"), key=str)]
    holders = [hookspecs]
    holders += [p.gauntlet_hookspecs() for p in plugins if hasattr(p, "gauntlet_hookspecs")]
    return {n: getattr(h, n) for h in holders for n in vars(h) if n.startswith("gauntlet_")}


def named_statements(body):
    for node in body:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.AnnAssign(target=ast.Name(id=name))
                | ast.Assign(targets=[ast.Name(id=name)])
            ):
                yield name, node


@cache
def definitions(module):
    return dict(named_statements(ast.parse(inspect.getsource(module)).body))


def definition(thing):
    return definitions(sys.modules[thing.__module__])[thing.__name__]


def members(cls):
    """The promised members that the class itself defines: the statement of each, by name."""
    found = dict(named_statements(definition(cls).body))
    assigned = {}
    for node in ast.walk(found.get("__init__", ast.Pass())):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                assigned.setdefault(name, ast.Name(name))
            case ast.AnnAssign(target=ast.Attribute(value=ast.Name(id="self"), attr=name)):
                assigned[name] = ast.AnnAssign(ast.Name(name), node.annotation, None, 1)
            case ast.Assign(
                targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)], value=ast.Name()
            ):
                for argument in ast.walk(found["__init__"].args):
                    if isinstance(argument, ast.arg) and argument.arg == node.value.id:
                        assigned[name] = ast.AnnAssign(ast.Name(name), argument.annotation, None, 1)
    hidden = NOT_PROMISED.get(cls.__name__, "").split()
    return {
        name: node
        for name, node in (assigned | found).items()
        if name in OPERATORS or not (name.startswith(("_", "test_")) or name in hidden)
    }


def docstring(node):
    text = ast.get_docstring(node)
    if text is None:
        return "..."
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def indented(text):
    return textwrap.indent(text, "    ")


def function_stub(node):
    arguments = split_arguments(node.args)
    result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    head = f"def {node.name}({', '.join(arguments)}){result}:"
    if len(indented(head)) > WIDTH:
        listed = "".join(f"    {argument},\n" for argument in arguments)
        head = f"def {node.name}(\n{listed}){result}:"
    names = map(ast.unparse, node.decorator_list)
    decorators = "".join(f"@{SHOWN_DECORATORS[n]}\n" for n in names if n in SHOWN_DECORATORS)
    if ast.get_docstring(node) is None:
        return f"{decorators}{head} ..."
    return f"{decorators}{head}\n{indented(docstring(node))}"


def split_arguments(args):
    def with_default(argument, default):
        text = ast.unparse(argument)
        return text if default is None else f"{text} = {ast.unparse(default)}"

    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    texts = list(map(with_default, positional, defaults))
    if args.posonlyargs:
        texts.insert(len(args.posonlyargs), "/")
    if args.vararg:
        texts.append(f"*{ast.unparse(args.vararg)}")
    elif args.kwonlyargs:
        texts.append("*")
    texts += map(with_default, args.kwonlyargs, args.kw_defaults)
    if args.kwarg:
        texts.append(f"**{ast.unparse(args.kwarg)}")
    return texts


def field_stub(node):
    """A field with its default, in place of the call to `attrs.field`."""
    value = getattr(node, "value", None)
    if not (isinstance(value, ast.Call) and ast.unparse(value.func) == "attrs.field"):
        return re.sub(r"attrs\.Factory\((\w+)\)", r"\1()", ast.unparse(node))
    options = {keyword.arg: ast.unparse(keyword.value) for keyword in value.keywords}
    text = f"{ast.unparse(node.target)}: {ast.unparse(node.annotation)}"
    if "factory" in options:
        return f"{text} = {options['factory']}()"
    return f"{text} = {options['default']}" if "default" in options else text


def class_stub(cls):
    node = definition(cls)
    decorators = "".join(map(ast.unparse, node.decorator_list))
    marker = ""
    if hasattr(cls, "__attrs_attrs__"):
        marker = "@attrs(kw_only=True)\n" if "kw_only=True" in decorators else "@attrs\n"
    bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
    own = list(members(cls).values())
    fields = [field_stub(member) for member in own if not isinstance(member, ast.FunctionDef)]
    methods = [member for member in own if isinstance(member, ast.FunctionDef)]
    constructor = dict(named_statements(node.body)).get("__init__")
    if constructor and cls.__name__ not in MADE_BY_GAUNTLET:
        methods.insert(0, constructor)
    parts = [docstring(node), "\n".join(fields), *map(function_stub, methods)]
    return f"{marker}class {cls.__name__}{bases}:\n" + indented("\n\n".join(filter(None, parts)))


def is_defined_by_statement(thing):
    return inspect.isfunction(thing) or (inspect.isclass(thing) and not hasattr(thing, "__args__"))


def public_type(thing):
    cls = next(cls for cls in type(thing).__mro__ if not cls.__name__.startswith("_"))
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def stub(name, thing):
    if is_defined_by_statement(thing):
        assert ast.get_docstring(definition(thing)), f"{name} is public, and needs a docstring"
        return class_stub(thing) if inspect.isclass(thing) else function_stub(definition(thing))
    for module_name, module in sorted(sys.modules.items()):
        ours = module_name.startswith("gauntlet.") and vars(module).get(name) is thing
        if ours and name in definitions(module):
            node = definitions(module)[name]
            if isinstance(node, ast.FunctionDef):
                return f"{name}: {public_type(thing)}  # {ast.get_docstring(node)}"
            return ast.unparse(node)
    raise AssertionError(f"{name} is public, and its definition was not found")


def entry(name, text):
    return f"### `{name}`\n\n```python\n{text}\n```\n"


def hook_stub(spec):
    return function_stub(ast.parse(textwrap.dedent(inspect.getsource(spec))).body[0])


def page():
    parts, shown = [HEAD], {}
    old_names = {name: getattr(gauntlet, name) for name in _released.__all__}
    for module in public_modules():
        parts.append(f"## `{module.__name__}`\n")
        if module is not gauntlet:
            parts.append(f"{inspect.getdoc(module)}\n")
        for name, thing in public_names(module).items():
            if module is gauntlet and name in old_names:
                continue
            if is_defined_by_statement(thing) and id(thing) in shown:
                parts.append(f"### `{name}`\n\nThe same as `{shown[id(thing)]}`.\n")
            else:
                shown[id(thing)] = f"{module.__name__}.{name}"
                parts.append(entry(name, stub(name, thing)))
    parts.append("## Hook specs\n")
    parts += [entry(name, hook_stub(spec)) for name, spec in hooks().items()]
    parts.append("## Types that you receive but do not import\n")
    parts += [entry(cls.__name__, class_stub(cls)) for cls in RETURNED]
    parts.append("## Old names\n\nThese still work.\n\n| Old name | Use |\n|---|---|")
    parts += [f"| `gauntlet.{name}` | `{shown[id(old)]}` |" for name, old in old_names.items()]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    print(page(), end="")  # noqa: T201
