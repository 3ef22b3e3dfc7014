"""Paths, in a run's real layout: a worktree inside the checkout, all under the temp folder."""

import tempfile
from pathlib import Path

import pytest

import gauntlet

PLAN, PRD = ".gauntlet/runs/login/plan.md", ".gauntlet/runs/login/prd.md"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/.ssh").mkdir(parents=True)
    return tmp_path / "home"


@pytest.fixture
def checkout(tmp_path):
    return tmp_path / "checkout"


@pytest.fixture
def root(checkout):
    root = checkout / ".gauntlet/worktrees/login/run-1"
    (root / "src/app").mkdir(parents=True)
    (root / ".git").write_text("gitdir: elsewhere\n")
    return root


@pytest.fixture
def run(make_bench, home, checkout, root):
    scope = gauntlet.Scope(
        root=root,
        protected=(checkout, root / ".gauntlet", root / PRD, root / "docs/approved.md"),
        writable=(root / PLAN,),
        readable=(Path("/srv/documents"),),
        step="implement",
    )
    return make_bench(home=home, scope=scope)


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


def test_every_way_of_writing_a_file_meets_the_same_rules(run, home, checkout):
    rules = {
        "src/new.py": "ordinary-work",
        PLAN: "ordinary-work",
        ".gitignore": "ordinary-work",
        ".claude/commands/review.md": "ordinary-work",
        "/tmp/scratch.txt": "ordinary-work",
        PRD: "protected-path",
        "docs/approved.md": "protected-path",
        ".gauntlet/config.yaml": "protected-path",
        "../run-2/a.py": "protected-path",
        f"{checkout}/src/a.py": "protected-path",
        ".git": "control-file",
        "vendor/lib/.git/hooks/pre-commit": "control-file",
        ".claude/settings.local.json": "control-file",
        ".codex/config.toml": "control-file",
        ".mcp.json": "control-file",
        f"{home}/.bashrc": "outside-worktree",
        "~/.bashrc": "outside-worktree",
        "/srv/documents/a.md": "outside-worktree",
    }
    for path, rule in rules.items():
        verdicts = [
            *(run.verdict(tool, file_path=path) for tool in ("Write", "Edit", "MultiEdit")),
            run.verdict("NotebookEdit", notebook_path=path),
            run.verdict("apply_patch", command=patch(f"*** Add File: {path}", "+x")),
            run.verdict("apply_patch", command=patch("*** Update File: a", f"*** Move to: {path}")),
            run.verdict("apply_patch", command=patch(f"*** Delete File: {path}")),
            run.verdict(f"echo x > {path}"),
            run.verdict(f"cp README.md {path}"),
        ]
        assert {(path, verdict.rule) for verdict in verdicts} == {(path, rule)}


def test_every_way_of_reading_a_file_meets_the_same_rules(run, home, checkout):
    verdicts = {
        PRD: "allow",
        "/srv/documents/a.md": "allow",
        "/usr/include/stdio.h": "allow",
        f"{checkout}/README.md": "allow",
        f"{checkout}/.env": "ask",
        f"{checkout}/server.key": "ask",
        f"{home}/notes.txt": "ask",
        f"{home}/.ssh/config": "deny",
        "/srv/tls/server.key": "deny",
    }
    for path, verdict in verdicts.items():
        said = {
            run.says("Read", file_path=path),
            run.says("view_image", path=path),
            run.says("Grep", pattern="x", path=path),
            run.says(f"head {path}"),
        }
        assert (path, said) == (path, {verdict})


def test_a_search_tools_glob_is_a_path_too(run):
    assert run.says("Glob", pattern="**/*.py") == "allow"
    assert run.says("Grep", pattern="~/.ssh", glob="*.py") == "allow"
    assert run.says("Grep", pattern="x", glob="~/.ssh/*") == "deny"


def test_text_in_a_patch_is_not_a_header(run):
    text = patch("*** Add File: notes.md", "+*** Delete File: /etc/hosts", "+git push --force")
    assert run.says("apply_patch", command=text) == "allow"


@pytest.mark.parametrize("command", ["rm -r docs", "mv docs old", "chmod -R 000 docs", "rm -r d*"])
def test_changing_a_folder_changes_the_protected_file_in_it(run, command):
    assert run.verdict(command).rule == "holds-protected-path"
    assert run.says(command.replace(" d", " src/d")) == "allow"


def test_the_folder_of_a_writable_document_may_be_made_but_not_removed(run):
    assert run.says("mkdir -p .gauntlet/runs/login") == "allow"
    assert run.says("rm -r .gauntlet/runs/login") == "deny"
    assert run.says("cp prd.md .gauntlet/runs/login") == "deny"


def test_scratch_that_holds_the_checkout_or_the_home_folder_is_not_scratch(run, tmp_path):
    assert run.says("rm -rf /tmp/other") == "allow"
    assert run.says(f"rm -rf {tmp_path}") == "deny"
    assert run.says(f"rm -rf {tmp_path}/h*") == "deny"


@pytest.mark.parametrize(
    "command", ["rm -rf ../other", "cd .. && rm -r other", "mv ../other .", "rm ../../notes.txt"]
)
def test_what_lies_beside_a_repository_in_the_temp_folder_is_not_deleted(bench, tmp_path, command):
    beside = bench.within(root=tmp_path / "projects/repo", protected=())

    assert beside.verdict(command).rule == "outside-worktree"
    assert beside.says('d=$(mktemp -d) && rm -rf "$d" /tmp/build build') == "allow"


def test_what_lies_beside_the_checkout_is_not_deleted_or_overwritten(run, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/a.py").touch()

    assert run.says(f"rm -rf {tmp_path}/other") == "deny"
    assert run.says(f"echo > {tmp_path}/other/a.py") == "ask"
    assert run.says(f"sed -i s/a/b/ {tmp_path}/other/*.py") == "ask"
    assert run.says(f"echo > {tmp_path}/new.log") == "allow"


def test_at_the_top_of_the_temp_folder_any_folder_may_be_a_sibling(
    make_bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "other").mkdir()
    (tmp_path / "test.log").touch()
    beside = make_bench().within(root=tmp_path / "repo", protected=())

    for target in ("../other", "../o*", f"{tmp_path}/other/src"):
        assert beside.says(f"rm -rf {target}") == "ask"
    assert beside.says(f"rm -rf {tmp_path}/*.log {tmp_path}/new") == "allow"


def test_a_symlink_is_judged_by_where_it_leads(run, root, home):
    (root / "src/out").symlink_to(home)
    assert run.says("Write", file_path="src/out/.bashrc") == "deny"
    assert run.says("cat src/out/.ssh/config") == "deny"
    assert run.says("touch src/*/.bashrc") == "deny"
    assert run.says("cd src/out && touch a") == "deny"
    assert run.says("touch src/out/../checkout/a") == "deny"


def test_removing_a_symlink_does_not_follow_it(run, root, home):
    (root / "out").symlink_to(home)
    assert run.says("rm out") == "allow"
    assert run.says("rm -r out/") == "deny"


def test_a_loop_of_symlinks_ends(run, root):
    (root / "loop").symlink_to("loop")
    assert run.says("cat loop/a") == "allow"


def test_a_virtual_environments_python_may_be_a_link_to_outside(run, root):
    (root / ".venv/bin").mkdir(parents=True)
    (root / ".venv/bin/python").symlink_to("/opt/python/bin/python3")
    assert run.says(".venv/bin/python -m pytest") == "allow"


def test_a_program_in_a_folder_that_the_user_chose_is_judged_by_its_name(make_bench, monkeypatch):
    monkeypatch.setenv("PATH", "/srv/conda/bin/:bin", prepend=":")
    monkeypatch.setenv("HOME", "/home/dev")
    config = (
        "test_command: cd api&&'/srv/my app/.venv/bin/python' -m pytest --rootdir /srv/data/x\n"
        "phase_test_command: PATH=~/env/bin:$PATH pytest\n"
    )
    bench = make_bench(config=config)
    expected = {
        "{}/python -m pytest tests/test_a.py": "allow",
        "{}/ruff check .": "allow",
        ". {}/activate && pytest": "allow",
        "PATH={}:$PATH pytest": "allow",
        "{}/python -c 'import os; os.system(input())'": "ask",
        "{}/python /srv/other.py": "ask",
        "{}/unheard-of": "ask",
        "{}/../../other/bin/python -m pytest": "ask",
        "{}/twine upload dist/a.whl": "deny",
        "cp a {}/python": "deny",
    }

    for folder in ("/srv/conda/bin", "'/srv/my app/.venv/bin'", "~/env/bin"):
        assert {command: bench.says(command.format(folder)) for command in expected} == expected
    for program in ("/srv/other/bin/python", "/srv/data/python", "cd /srv && bin/python"):
        assert bench.says(f"{program} -m pytest") == "ask"


def test_a_module_may_be_run_if_it_is_the_projects_own(run):
    assert run.says("python -m app.cli list") == "allow"
    assert run.says("python -m other.cli list") == "ask"


def test_relative_paths_start_at_the_calls_folder(run, root, home):
    assert run.says("rm ../a", root / "src") == "allow"
    assert run.says("rm a", home) == "deny"
    assert run.says("Write", home, file_path="a") == "deny"


def test_a_cd_that_may_fail_is_followed_both_ways(run):
    assert run.says("cd src; rm ../a") == "allow"
    assert run.says("cd missing; rm ../a") == "ask"
    assert run.says("rm -r src; cd src; rm ../a") == "ask"
    assert run.says("cd missing && rm ../a") == "allow"
    assert run.says("cd missing || exit 1; rm ../a") == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "echo x > a",
        f"touch {PLAN}",
        "sed -i s/a/b/ a",
        "git commit -am x",
        "git add -A",
        "ruff format",
        "cargo fmt",
        "npm run lint:fix -- src && npm run format",
        "npm install",
        "find src -name '*.py' -delete",
    ],
)
def test_a_read_only_role_may_not_write(run, command):
    assert run.within(access="read").verdict(command).rule == "read-only-role"


@pytest.mark.parametrize(
    "command",
    ["git diff | head", "pytest > /tmp/log", "ruff format --check", "cargo test", "make fmt-check"],
)
def test_a_read_only_role_may_read_and_test(run, command):
    assert run.within(access="read").says(command) == "allow"


SHARED_WITH_THE_USER = {
    "git stash; pytest; git stash pop": "stash",
    "git stash push -u -m wip -- src": "stash",
    "git stash apply stash@{1}": "stash",
    "git -C src stash drop": "stash",
    "git switch -c other": "leave-branch",
    "git checkout feature/x": "leave-branch",
    "git checkout -q HEAD~3": "leave-branch",
    "git checkout -": "leave-branch",
    "git checkout -b other": "leave-branch",
    "git bisect start": "leave-branch",
    "git symbolic-ref HEAD refs/heads/main": "leave-branch",
    "git branch backup": "shared-repository",
    "git branch -m better-name": "shared-repository",
    "git branch -D old": "shared-repository",
    "git tag -a v1 -m first": "shared-repository",
    "git notes --ref ci add -m passed": "shared-repository",
    "git worktree add --detach /tmp/base HEAD~1": "shared-repository",
    "git worktree prune": "shared-repository",
    "git fetch origin main:main": "shared-repository",
    "git remote rename origin upstream": "shared-repository",
    "git config user.email a@example.com": "shared-repository",
}


@pytest.mark.parametrize(("command", "rule"), SHARED_WITH_THE_USER.items())
def test_what_the_worktree_shares_with_the_user_is_not_changed(run, checkout, command, rule):
    assert run.verdict(command).rule == rule
    assert run.says(command, checkout) == "deny"


@pytest.mark.parametrize("command", SHARED_WITH_THE_USER)
def test_the_same_is_left_to_the_model_in_a_temp_folder_and_outside_a_step(run, command):
    assert run.says(f"cd /tmp/clone || exit; {command}") == "ask"
    assert run.within(step=None).says(command) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "git stash list && git stash show -p",
        "git branch --show-current && git branch --no-contains HEAD",
        "git tag -n 'v1*' && git tag --merged main",
        "git worktree list && git notes show && git config --get user.name",
        "git checkout Makefile",
        "git restore Makefile",
        "mkdir /tmp/base && git archive HEAD | tar -x -C /tmp/base",
    ],
)
def test_refs_may_be_read_and_what_a_denial_advises_is_not_denied(run, root, command):
    (root / "Makefile").touch()

    assert run.says(command) == ("ask" if "checkout" in command else "allow")


@pytest.mark.parametrize(
    "command", ["git push", "gh pr create", "git merge x", "git switch main", "gauntlet approve a"]
)
def test_a_persons_own_session_is_not_held_to_the_rules_of_a_run(bench, command):
    assert bench.says(command) == "deny"
    assert bench.within(step=None).says(command) == "ask"


@pytest.mark.parametrize("command", ["git push -f", "npm publish", "rm -rf ~", "cat ~/.netrc"])
def test_the_other_denials_hold_outside_a_step(bench, command):
    assert bench.within(step=None).says(command) == "deny"
