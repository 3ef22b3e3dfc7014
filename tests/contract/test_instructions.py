"""The team's instructions and deny rules reach Claude Code, from where no agent can edit them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from gauntlet import Git
from gauntlet.testing import Call, Say
from helpers import BRANCH, assert_refused, drive, task
from real_agents import Claude

IMPORTS = """\
MARK_root, and see @docs/plain.md, @docs/part.md#usage and @docs/with\\ space.md.

- **@docs/bold.md** and @docs/hop1.md and @package.json
- @docs/missing.md @docs/logo.png @docs @../outside.md, someone@docs/mail.md and `@docs/span.md`

<!-- MARK_comment
@docs/commented.md -->

```
@docs/fenced.md
```
"""
IMPORTED = ("plain", "part", "with space", "bold", "mail", "span", "commented", "fenced")
FILES = {
    "CLAUDE.md": IMPORTS,
    **{f"docs/{name}.md": f"MARK_{name}" for name in IMPORTED},
    **{f"docs/hop{n}.md": f"MARK_hop{n} @hop{n + 1}.md @../CLAUDE.md" for n in range(1, 7)},
    "package.json": '{"name": "MARK_package"}',
    ".claude/CLAUDE.md": "MARK_dot_claude",
    "CLAUDE.local.md": "MARK_local",
    ".claude/rules/style/names.md": "MARK_rule",
    ".claude/rules/api.md": '---\npaths: ["api/**"]\n---\nMARK_path_rule',
    ".claude/rules/old.md": "MARK_excluded",
    ".claude/settings.json": {"claudeMdExcludes": ["**/rules/old.md"]},
    "api/CLAUDE.md": "MARK_nested",
    "api/.claude/rules/errors.md": "MARK_nested_rule",
    "api/main.py": "",
    "../outside.md": "MARK_outside",
    "../CLAUDE.md": "MARK_parent",
    "../home/.claude/CLAUDE.md": "MARK_user @~/mine.md",
    "../home/.claude/rules/mine.md": "MARK_user_rule",
    "../home/mine.md": "MARK_user_import",
}


def write_all(scratch, files):
    for name, content in files.items():
        scratch.write(name, content)
    scratch.commit()


def marks(request):
    return sorted(re.findall(r"MARK_\w+", json.dumps(request.body)))


def system_prompt(request):
    return "\n".join(block["text"] for block in request.body["system"])


@pytest.fixture
def first_request(scratch, builder):
    def run():
        scratch.pipeline(task())
        server = builder(Claude, Say("Done."))
        drive(scratch, "run", to="done")
        return server.requests[0]

    return run


@pytest.mark.parametrize("approved", [False, True], ids=["plain", "outside imports approved"])
def test_an_agent_gets_what_the_users_own_session_gets(
    scratch, model_server, find_cli, first_request, approved
):
    (scratch.root / "docs").mkdir()
    (scratch.root / "docs/logo.png").write_bytes(b"\x89PNG MARK_image")
    answer = {"hasClaudeMdExternalIncludesApproved": approved}
    write_all(scratch, FILES | {"../home/.claude.json": {"projects": {str(scratch.root): answer}}})
    own = model_server([Call("Read", {"file_path": "api/main.py"}), Say("Done.")])
    subprocess.run(
        [find_cli("claude"), "--model", "sonnet", "--permission-mode", "manual", "-p", "Work."],
        cwd=scratch.root,
        env=os.environ | Claude.profile("claude", own)["env"],
        stdin=subprocess.DEVNULL,
        check=True,
    )

    request = first_request()

    assert marks(request) == marks(own.requests[-1])
    assert {"MARK_hop4", "MARK_nested_rule", "MARK_user_import"} <= set(marks(request))
    assert ("MARK_outside" in marks(request)) == approved
    assert "## api/CLAUDE.md, only for files in api/" in system_prompt(request)
    assert 'only for files that match its `paths: ["api/**"]`' in system_prompt(request)


@pytest.mark.parametrize("claude_md", ["none", "link", "import", "its own"])
def test_agents_md_arrives_once_whatever_stands_beside_it(scratch, first_request, claude_md):
    if claude_md == "link":
        (scratch.root / "CLAUDE.md").symlink_to("AGENTS.md")
    elif claude_md != "none":
        scratch.write("CLAUDE.md", "@AGENTS.md" if claude_md == "import" else "Be brief.")
    write_all(scratch, {"AGENTS.md": "MARK_root", "wéb app/AGENTS.md": "MARK_nested"})

    assert marks(first_request()) == ["MARK_nested", "MARK_root"]


def test_files_from_windows_are_read_like_clean_ones(scratch, first_request):
    write_all(scratch, {"a.md": "MARK_import", ".claude/rules/a.md": ""})
    (scratch.root / "CLAUDE.md").write_bytes(b"\xef\xbb\xbf@a.md\r\n")
    rule = b"\xef\xbb\xbf---\r\npaths: api/**\r\n---\r\nMARK_rule\r\n"
    (scratch.root / ".claude/rules/a.md").write_bytes(rule)

    request = first_request()

    assert marks(request) == ["MARK_import", "MARK_rule"]
    assert "that match its `paths: api/**`" in system_prompt(request)


@pytest.mark.parametrize("committed", [True, False])
def test_only_the_users_own_link_may_lead_out_of_the_checkout(scratch, first_request, committed):
    (scratch.root / "CLAUDE.md").symlink_to(scratch.write("../private.md", "MARK_private"))
    if committed:
        scratch.commit()

    assert marks(first_request()) == ([] if committed else ["MARK_private"])


def test_what_an_agent_writes_instructs_no_later_agent(scratch, builder):
    write_all(scratch, {"CLAUDE.md": "@docs/style.md", "docs/style.md": "MARK_teams"})
    scratch.pipeline(task("first"), task("second"))
    names = "CLAUDE.md AGENTS.md docs/style.md docs/CLAUDE.md"
    server = builder(Claude, Claude.shell(f"echo MARK_agents | tee {names}"), Say("Done."))

    drive(scratch, "run", to="done")

    assert (scratch.run().worktree / "docs/style.md").read_text() == "MARK_agents\n"
    assert marks(server.requests[-1]) == ["MARK_teams"]


def test_auto_memory_is_neither_read_nor_offered(scratch, first_request):
    project = re.sub(r"[^a-zA-Z0-9]", "-", str(scratch.root))
    scratch.write(f"../home/.claude/projects/{project}/memory/MEMORY.md", "MARK_memory")

    request = first_request()

    assert marks(request) == []
    assert "MEMORY.md" not in json.dumps(request.body)


def test_past_a_limit_nested_files_are_named_and_the_agent_can_read_them(scratch, builder):
    write_all(scratch, {f"p{n}/CLAUDE.md": f"MARK_p{n} {'word ' * 3000}" for n in range(4)})
    last = scratch.root / "p3/CLAUDE.md"
    scratch.pipeline(task())
    server = builder(Claude, Call("Read", {"file_path": str(last)}), Say("Done."))

    drive(scratch, "run", to="done")

    assert marks(server.requests[0]) == ["MARK_p0", "MARK_p1"]
    assert f"- {last}, for files in p3/" in system_prompt(server.requests[0])
    assert "MARK_p3" in marks(server.requests[1])


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_the_repositorys_deny_rules_hold(scratch, builder, name):
    deny = ["Bash(touch denied*)", "Read(./private/**)", "Edit(/generated/**)", "Read(*.key)"]
    deny += ["Read(app/(admin) pages/**)", "Read(~/notes.txt)"]
    secrets = ("private/a.txt", "deep/a.key", "app/(admin) pages/a.txt")
    write_all(scratch, dict.fromkeys([*secrets, "../home/notes.txt"], "MARK_private"))
    scratch.write(f".claude/{name}", {"permissions": {"deny": deny}})
    scratch.pipeline(task())
    paths = [*secrets, *(str(scratch.root / it) for it in secrets), str(Path.home() / "notes.txt")]
    server = builder(
        Claude,
        *(Call("Read", {"file_path": path}) for path in paths),
        Claude.shell("cat private/a.txt"),
        Claude.shell("touch denied.txt"),
        Claude.write("generated/b.txt", "new"),
        Claude.write("allowed.txt", "new"),
        Say("Done."),
    )

    drive(scratch, "run", to="done")

    assert marks(server.requests[-1]) == []
    assert server.requests[-1].text.count("denied by your permission settings") == len(paths) + 1
    assert scratch.git("diff", "--name-only", "main", BRANCH) == "allowed.txt"


def test_deny_rules_break_neither_the_tests_nor_a_checkpoint(scratch, builder):
    teams = ["Read(./vendor/**)", "Read(.env*)", "Edit(absent.txt)"]
    users = ["Edit(missing.txt)", "Edit(./no/such/**)"]
    files = {
        "vendor/lib.sh": "touch built.txt",
        ".env.example": "A=1",
        "build.sh": "sh vendor/lib.sh",
        ".claude/settings.json": {"permissions": {"deny": teams}},
        "../home/.claude/settings.json": {"permissions": {"deny": users}},
    }
    write_all(scratch, files)
    scratch.pipeline(task())
    checkpoint = Claude.shell("sh build.sh && git add -A && git commit -m 'P1 wip: a'")
    builder(Claude, checkpoint, Say("Done."))

    drive(scratch, "run", to="done")

    assert scratch.git("show", "--format=%s", "--name-only", BRANCH) == "P1 wip: a\n\nbuilt.txt"


def test_an_exception_to_a_deny_rule_holds(scratch, builder):
    write_all(scratch, {"a.key": "MARK_private", "public.key": "MARK_public"})
    deny = ["Read(*.key)", "Read(!public.key)"]
    scratch.write(".claude/settings.json", {"permissions": {"deny": deny}})
    scratch.pipeline(task())
    reads = (Call("Read", {"file_path": name}) for name in ("a.key", "public.key"))
    server = builder(Claude, *reads, Say("Done."))

    drive(scratch, "run", "--no-judge", to="done")

    assert marks(server.requests[-1]) == ["MARK_public"]


def test_a_path_in_the_users_deny_rule_starts_at_their_own_folder(scratch, builder):
    write_all(scratch, {"notes/a.txt": "MARK_projects"})
    scratch.write("../home/.claude/settings.json", {"permissions": {"deny": ["Read(/notes/**)"]}})
    scratch.write("../home/.claude/notes/a.txt", "MARK_users")
    scratch.pipeline(task())
    paths = ("notes/a.txt", str(Path.home() / ".claude/notes/a.txt"))
    server = builder(Claude, *(Call("Read", {"file_path": it}) for it in paths), Say("Done."))

    drive(scratch, "run", "--no-judge", to="done")

    assert marks(server.requests[-1]) == ["MARK_projects"]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        (".claude/settings.json", b'{"permissions": ', "not a JSON object"),
        (".claude/settings.json", b'{"permissions": {"deny": "Bash"}}', "permissions.deny is not"),
        (".claude/settings.json", b'{"permissions": {"deny": [7]}}', "permissions.deny is not"),
        (".claude/CLAUDE.md", b"caf\xe9", "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_carried_over_refuses_the_run(
    scratch, builder, name, content, complaint
):
    scratch.write(name, "").write_bytes(content)
    scratch.pipeline(task())
    builder(Claude, Say("Done."))

    assert_refused(scratch.cli("run", "feature"), name, complaint)


def test_deny_rules_hold_where_the_checkouts_path_looks_like_a_pattern(scratch, builder):
    odd = scratch.root.rename(scratch.root.with_name("my [old] (work) repo"))
    scratch.root, scratch.git = odd, Git(odd)
    write_all(scratch, {"private/notes.txt": "MARK_private"})
    scratch.write(".claude/settings.json", {"permissions": {"deny": ["Read(/private/**)"]}})
    scratch.pipeline(task())
    paths = ("README.md", "private/notes.txt", str(odd / "private/notes.txt"))
    server = builder(Claude, *(Call("Read", {"file_path": it}) for it in paths), Say("Done."))

    drive(scratch, "run", to="done")

    assert "A scratch project" in server.requests[-1].text
    assert marks(server.requests[-1]) == []
