"""A command that the project's manifest declares is judged like a script of the project."""

import json

import pytest

MANIFESTS = [
    ("pyproject.toml", '[project.scripts]\nacme = "acme.cli:main"'),
    ("pyproject.toml", '[tool.poetry.scripts]\nacme = "acme.cli:main"'),
    ("package.json", json.dumps({"bin": {"acme": "cli.js"}})),
    ("package.json", json.dumps({"name": "@us/acme", "bin": "cli.js"})),
    ("Cargo.toml", '[[bin]]\nname = "acme"'),
]


@pytest.fixture
def project(bench, tmp_path):
    (tmp_path / "src").mkdir()
    return bench.within(root=tmp_path, protected=(tmp_path / ".gauntlet",))


@pytest.mark.parametrize(("file", "text"), MANIFESTS)
def test_a_declared_command_is_allowed_for_ordinary_work(project, tmp_path, file, text):
    assert project.says("acme list") == "ask"
    (tmp_path / file).write_text(text)

    for command in ("acme list", "uv run acme --help", "cd src && acme score a.md"):
        assert project.says(command) == "allow"
    for command in ("acme deploy", "acme db reset", "acme export ~/a", "cd /srv && acme", "other"):
        assert project.says(command) == "ask"
    assert project.within(access="read").says("acme format") == "ask"


def test_declaring_a_name_does_not_excuse_it(project, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"bin": {"git": "a", "wipe-db": "b"}}))

    assert project.says("git push") == "deny"
    assert project.says("wipe-db") == "ask"


@pytest.mark.parametrize("text", ["{", "[]", '{"bin": 1}', '{"bin": "acme"}', "[" * 5_000], ids=len)
def test_a_broken_manifest_declares_nothing(project, tmp_path, text):
    (tmp_path / "package.json").write_text(text)

    assert project.says("acme") == "ask"
