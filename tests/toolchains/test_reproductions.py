"""Real tools fail for the code's reasons and for the machine's. Only the first is proof."""

import os
import socket
import sys
from pathlib import Path

import pytest

from gauntlet.findings import read_ledger
from helpers import commit, cycle, drive, on_base, script, shell
from reviewing import finding, review, triage

pytestmark = pytest.mark.slow

PROVEN = "failed"
CONTROL = "could not run: it fails in the same way without the code under review"
DOWNLOAD = "could not run: a download failed"
CONNECTION = "could not run: a connection failed"


def not_installed(name):
    return f"could not run: {name} is not installed"


@pytest.fixture
def closed_address():
    """A loopback port that the test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def check(scratch, base, change, expected, location):
    """Review `change`, with one finding for each command, and compare what each one showed."""
    on_base(scratch, base)
    for name, text in change.items():
        scratch.write(f"../change/{name}", text)
    findings = [
        finding(f"F{number}", "minor", location=location, reproduction=command)
        for number, command in enumerate(expected)
    ]
    script(scratch, review(*findings), triage())
    make = shell("make", f"cp -R {scratch.root.parent}/change/. .")
    scratch.pipeline(make, commit(), cycle(fixer=None))

    drive(scratch, "run", "--no-judge", to="done")

    entries = read_ledger(scratch.run().step_folder("cycle")).entries.values()
    runs = {entry.finding.reproduction: entry.before for entry in entries}
    outputs = "\n\n".join(f"$ {command}\n{run.output}" for command, run in runs.items())
    assert {command: run.describe() for command, run in runs.items()} == expected, outputs
    return {command: "\n".join(run.excerpt()) for command, run in runs.items()}


def test_python(scratch, closed_address):
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    base = {
        "requirements.txt": "PyAbsent==1.0\n",
        "shop/__init__.py": "",
        "shop/old.py": "import left_to_the_user\n",
        "src/uninstalled/__init__.py": "",
    }
    change = {
        "shop/cart.py": "def total():\n    return 1\n",
        "shop/export.py": "from shop.columns import NAMES\n",
        "shop/report.py": "import helpers_never_added\n",
        "shop/receipt.py": "import cart\n",
        "shop/config.py": "import absent\n",
        "shop/broken.py": "def (\n",
        "test_cart.py": "from shop.cart import total\ndef test_total():\n    assert total() == 2\n",
        "test_tool.py": "import only_for_tests\n",
        "test_src.py": "import uninstalled\n",
    }
    fetch = f'import urllib.request; urllib.request.urlopen("{closed_address}")'
    expected = {
        "pytest -q test_cart.py": PROVEN,
        "python -c 'import shop.export'": PROVEN,
        "python -c 'import shop.report'": PROVEN,
        "python -c 'import shop.receipt'": PROVEN,
        "python -c 'import shop.broken'": PROVEN,
        "python -c 'import shop.config'": not_installed("the module absent"),
        "python -c 'import shop.old'": not_installed("the module left_to_the_user"),
        "python -c 'import shop.cart, unheard_of'": not_installed("the module unheard_of"),
        "python -S -m pytest test_cart.py": not_installed("the module pytest"),
        "pytest -q test_tool.py": not_installed("the module only_for_tests"),
        "pytest -q test_src.py": not_installed("the module uninstalled"),
        "pytest -q --no-such-plugin test_cart.py": CONTROL,
        "pytest -q test_never_written.py": CONTROL,
        "python -c 'import ctypes; ctypes.CDLL(\"libabsent.so\"); import shop.cart'": CONTROL,
        f"python -c 'import shop.cart; {fetch}'": CONNECTION,
    }

    shown = check(scratch, base, change, expected, "shop/cart.py:2")

    assert "assert 1 == 2" in shown["pytest -q test_cart.py"]


def test_node(scratch, use_programs, closed_address):
    use_programs(["node", "npm", "npx"])
    os.environ |= {"npm_config_registry": closed_address, "npm_config_fetch_retries": "0"}
    manifest = {
        "scripts": {"test": "vitest run", "check": "node check.js", "lint": "node --no-such-flag"},
        "devDependencies": {"vitest": "*", "left-pad": "*"},
    }
    change = {
        "cart.js": "exports.total = () => 1;\n",
        "check.js": "require('assert').strictEqual(require('./cart').total(), 2);\n",
        "export.js": "require('./columns');\n",
        "pad.mjs": "import pad from 'left-pad';\n",
        "built.js": "require('./dist/cart');\n",
        "broken.js": "function (\n",
    }
    expected = {
        "npm run check": PROVEN,
        "node export.js": PROVEN,
        "node broken.js": PROVEN,
        "node pad.mjs": not_installed("the module left-pad"),
        "node built.js": not_installed("the module ./dist/cart"),
        "npm test": not_installed("vitest"),
        "npm test 2>&1 | grep vitest; false": not_installed("vitest"),
        "npx vitest run": DOWNLOAD,
        "npx --offline vitest run": DOWNLOAD,
        "npm run lint": CONTROL,
        "npm run never-defined": CONTROL,
        "node never-written.js": CONTROL,
    }

    shown = check(scratch, {"package.json": manifest}, change, expected, "cart.js:1")

    assert "AssertionError" in shown["npm run check"]
    assert "Cannot find module './columns'" in shown["node export.js"]


def test_go(scratch, use_programs, closed_address):
    use_programs(["go"])
    os.environ |= {"GOPROXY": closed_address, "GOFLAGS": "-mod=mod", "CGO_ENABLED": "0"}
    change = {
        "cart/main.go": 'package main\n\nfunc main() { panic("wrong total") }\n',
        "broken/a.go": "package broken\n\nvar Total int = undefinedName\n",
        "export/a.go": 'package export\n\nimport _ "shop/columns"\n',
        "pad/a.go": 'package pad\n\nimport _ "example.com/pad"\n',
    }
    expected = {
        "go run ./cart": PROVEN,
        "go build ./broken": PROVEN,
        "go build ./export": PROVEN,
        "go build ./pad": CONNECTION,
        "GOPROXY=off go build ./pad": DOWNLOAD,
        "go tool absent ./cart": CONTROL,
    }

    shown = check(scratch, {"go.mod": "module shop\n\ngo 1.21\n"}, change, expected, "cart/main.go")

    assert "undefined: undefinedName" in shown["go build ./broken"]


def test_cargo(scratch, use_programs, closed_address):
    use_programs(["cargo"])
    mirror = f'[source.mirror]\nregistry = "sparse+{closed_address}/"\n[net]\nretry = 0\n'
    on_base(scratch, {".cargo/config.toml": f'source.crates-io.replace-with = "mirror"\n{mirror}'})
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'.format
    base = {"Cargo.toml": package("shop"), "bad/Cargo.toml": package("bad")}
    change = {
        "src/lib.rs": "#[test]\nfn total() {\n    assert_eq!(1, 2);\n}\n",
        "src/bin/export.rs": "mod columns;\nfn main() {}\n",
        "bad/Cargo.toml": "[package\n",
        "pad/Cargo.toml": package("pad") + '[dependencies]\nitoa = "1"\n',
        "pad/src/lib.rs": "",
    }
    expected = {
        "cargo test --lib": PROVEN,
        "cargo build --bin export": PROVEN,
        "cd bad && cargo build": PROVEN,
        "cd pad && cargo build --offline": DOWNLOAD,
        "cd pad && cargo build": DOWNLOAD,
        "cargo absent-runner run": CONTROL,
    }

    shown = check(scratch, base, change, expected, "src/lib.rs:3")

    assert "file not found for module `columns`" in shown["cargo build --bin export"]
    assert "left == right" in shown["cargo test --lib"]
