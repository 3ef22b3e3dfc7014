from pathlib import Path

import attrs
import pytest

import gauntlet
from helpers import assert_refused, drive, shell, task

CONFIG = ".gauntlet/config.yaml"


@pytest.fixture(autouse=True)
def pipeline(scratch):
    scratch.pipeline(shell("noop"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "base_brunch: main",
            "config.yaml:2: base_brunch: unknown key; did you mean 'base_branch'?",
        ),
        ("Base_Branch: main", "did you mean 'base_branch'?"),
        ("worktree:\n  setpu: make", "config.yaml:3: worktree.setpu: unknown key"),
        ("base_branch: [main", "not valid YAML"),
        ("agents:\n\tbuilder: {}", "config.yaml:3: not valid YAML"),
        ("base_branch:\xa0main\nrun_root: x", "it holds no-break spaces"),
        ("dependency_retry_attempts: '2'", "take it out of its quotes"),
        ("base_branch: a\nbase_branch: b", "config.yaml:3: not valid YAML (found duplicate key"),
        ("base_branch: 1.10", "expected text, not 1.1; put it in quotes"),
        ("run_root: ../runs", "run_root: '../runs' must be a relative path inside the repository"),
        ("judge: {timeout_s: 0}", "config.yaml:2: judge.timeout_s: must be > 0"),
        ("agents: {a: {model: x}}", "agents.a: needs the key 'adapter'"),
        ("agents: {a: {adapter: codex, timout_s: 1}}", "did you mean 'timeout_s'?"),
        ("agents: {a: {adapter: codex, effort: hihg}}", "did you mean 'high'?"),
        ("redaction: {extra_patterns: [{name: a, regex: '('}]}", "not a regular expression"),
        ("a: " + "[" * 60 + "]" * 60, "nested over 50 deep"),
        ("a: &a [*a]", "aliases"),
        ("#" * 3_000_000, "larger than 2 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_line_with_its_place(scratch, text, complaint):
    scratch.write(CONFIG, f"asset_root: .gauntlet\n{text}\n")

    assert_refused(scratch.cli("validate"), complaint)


def test_aliases_cannot_blow_a_small_file_up(scratch):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    scratch.write(CONFIG, "\n".join(["l0: &l0 [x]", *levels]))

    assert_refused(scratch.cli("validate"), "use fewer")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"\n\n---\n{text}\n\n".encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["crlf", "bom", "blank lines", "no last newline"],
)
def test_a_file_as_people_save_it_reads_the_same(scratch, save):
    config = "run_root: .gauntlet/runs\nasset_root: .gauntlet\ntest_command: |\n  echo né > out\n"
    (scratch.root / CONFIG).write_bytes(save(config))
    scratch.pipeline(shell("tests", "{{config.test_command}}"))

    drive(scratch, "run", to="done")

    assert (scratch.run().worktree / "out").read_text() == "né\n"


def test_another_encoding_is_named(scratch):
    (scratch.root / CONFIG).write_text("base_branch: main\n", encoding="utf-16")

    assert_refused(scratch.cli("validate"), "config.yaml:1: not UTF-8; save it as UTF-8")


def test_a_key_without_use_here_loads_with_a_notice(scratch):
    scratch.configure(stream_step_output=True, collectors={}, worktree={"mode": "same_tree"})

    result = scratch.cli("validate")

    assert result.exit_code == 0
    assert result.stdout.count("has no effect") == 3


@pytest.mark.parametrize(
    ("adapter", "keys"),
    [
        ("claude-code", {"base_flags": ["--dangerously-skip-permissions"]}),
        ("claude-code", {"base_flags": ["--allow-dangerously-skip-permissions"]}),
        ("claude-code", {"base_flags": ["--bare"]}),
        ("claude-code", {"base_flags": ["--permission-mode", "bypassPermissions"]}),
        ("claude-code", {"base_flags": ["--permission-mode=bypassPermissions"]}),
        ("claude-code", {"permission_mode": "bypassPermissions"}),
        ("codex", {"base_flags": ["--yolo"]}),
        ("codex", {"base_flags": ["--dangerously-bypass-approvals-and-sandbox"]}),
        ("codex", {"base_flags": ["--dangerously-bypass-hook-trust"]}),
        ("codex", {"base_flags": ["-s", "danger-full-access"]}),
        ("codex", {"base_flags": ["-c", 'sandbox_mode="danger-full-access"']}),
        ("codex", {"base_flags": ["--config=features.hooks=false"]}),
        ("codex", {"base_flags": ["--disable", "hooks"]}),
        ("codex", {"sandbox": "danger-full-access"}),
    ],
    ids=str,
)
def test_a_way_round_the_judge_is_refused_even_in_an_unused_profile(scratch, adapter, keys):
    scratch.configure(agents={"spare": {"adapter": adapter, **keys}})

    assert_refused(scratch.cli("validate"), f"agents.spare.{next(iter(keys))}", "remove it")


@pytest.mark.parametrize(
    ("profile", "complaint"),
    [
        ({"adapter": "codex", "model": "gpt-5.5", "effort": "max"}, "no effort `max`"),
        ({"adapter": "codex", "sandbox": "read-only"}, "its sandbox is read-only"),
        ({"adapter": "api", "model": "gpt-5"}, "must edit files"),
        ({"adapter": "codx"}, "did you mean 'codex'?"),
    ],
)
def test_a_profile_that_cannot_do_its_step_is_refused_at_load(scratch, profile, complaint):
    scratch.configure(agents={"builder": profile})
    scratch.pipeline(task())

    assert_refused(scratch.cli("validate"), complaint)


@pytest.mark.parametrize("adapter", ["claude-code", "codex"])
def test_a_missing_cli_stops_a_run_before_it_has_a_branch(scratch, adapter):
    scratch.configure(agents={"builder": {"adapter": adapter, "executable": "not-installed"}})
    scratch.pipeline(task())

    assert_refused(scratch.cli("run", "feature"), "not-installed was not found", "npm install")
    assert scratch.git("branch", "--list", "gauntlet/*") == ""
    assert "before a run:" in scratch.cli("validate").stdout


def test_a_plugins_class_may_hold_types_that_json_lacks():
    @attrs.frozen
    class Inner:
        size: int

    @attrs.frozen
    class Outer:
        place: Path
        parts: tuple[Inner, ...]

    plain = {"place": "a/b", "parts": [{"size": 1}]}
    assert gauntlet.structure(plain, Outer) == Outer(Path("a/b"), (Inner(1),))
    assert gauntlet.unstructure(gauntlet.structure(plain, Outer)) == plain
    with pytest.raises(gauntlet.DataError, match=r"parts\[0\].size: expected a whole number"):
        gauntlet.structure(plain | {"parts": [{"size": "1"}]}, Outer)
