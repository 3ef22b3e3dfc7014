"""policy.yaml."""

import re
from pathlib import Path

import pytest

from gauntlet import GauntletError

MANUAL = Path(__file__).parents[3] / "docs/policy.md"


def rule(kind, body):
    return f"{kind}:\n  - {{name: ours, {body}}}\n"


def test_a_deny_rule_gives_its_name_description_and_category(make_bench):
    policy = rule("deny", "commands: [make docs], description: Use CI., risk_category: slow")
    verdict = make_bench(policy).verdict("make docs")
    assert (verdict.allow, verdict.rule, verdict.category) == (False, "ours", "slow")
    assert verdict.reason.endswith("Use CI.")


@pytest.mark.parametrize(
    "matcher", ["commands: [make docs]", r"command_patterns: ['MAKE\s.*docs']"]
)
def test_a_rule_meets_each_command_that_would_run_and_no_mere_mention(make_bench, matcher):
    bench = make_bench(rule("deny", matcher))
    running = ["ls && make -j2 docs", "sh -c 'ma\"\"ke docs'", "t=docs; env /usr/bin/make $t"]
    mentioning = [
        "grep -r 'make docs' .",
        "timeout 5 sh -c 'rg \"make docs\"'",
        "git log --grep='make docs'",
        "git commit -m'make docs'",
        "cat > a <<E\nmake docs\nE",
        "make test; ls docs",
    ]
    assert {bench.says(command) for command in running} == {"deny"}
    assert {bench.says(command) for command in mentioning} == {"allow"}


def test_an_option_in_a_rule_matches_wherever_and_however_it_is_given(make_bench):
    bench = make_bench(rule("deny", "commands: [git add -u, pytest --lf]"))
    assert {bench.says(each) for each in ("git add . -vu", "pytest a --lf=1")} == {"deny"}
    assert bench.says("git add -v .") == "allow"


def test_a_pattern_sees_a_pipeline_and_the_code_that_a_program_is_given(make_bench):
    bench = make_bench(rule("deny", r"command_patterns: ['drop table', 'ls.*\| *wc']"))
    commands = ["psql -c 'DROP TABLE a'", "psql <<E\nDROP TABLE a\nE", "ls | sort | wc"]
    assert {bench.says(command) for command in commands} == {"deny"}


def test_a_path_pattern_meets_the_resolved_paths_of_tools_and_commands(make_bench):
    bench = make_bench(rule("deny", "path_patterns: [^/repo/vendor/]"))
    assert bench.says("Edit", file_path="src/../vendor/a.go") == "deny"
    assert bench.says("cd vendor && touch a.go") == "deny"
    assert bench.says("touch src/vendor/a.go") == "allow"


@pytest.mark.parametrize(
    ("matcher", "hit", "missed"),
    [
        ("path_escape", "/tmp/a", "a"),
        ("credential_path", "tests/a.pem", "tests/a.py"),
        ("credential_outside_repo", "/tmp/a.pem", "tests/a.pem"),
    ],
)
def test_the_switches_match_paths(make_bench, matcher, hit, missed):
    bench = make_bench(rule("deny", f"{matcher}: true"))
    assert bench.verdict("Read", file_path=hit).rule == "ours"
    assert bench.says("Read", file_path=missed) == "allow"


def test_all_of_a_rules_conditions_must_hold(make_bench):
    body = "commands: [cat], path_patterns: [secret], applies_to_tools: [Bash]"
    bench = make_bench(rule("deny", f"{body}, pipeline_step_only: true"))
    assert bench.says("cat secret") == "deny"
    assert bench.says("cat a") == bench.says("wc secret") == "allow"
    assert bench.says("Read", file_path="secret") == "allow"
    assert bench.within(step=None).says("cat secret") == "allow"


def test_a_rule_without_a_matcher_never_hits(make_bench):
    assert make_bench(rule("deny", "applies_to_tools: [Bash]")).says("ls") == "allow"


def test_an_ask_rule_withholds_an_allow_but_not_a_denial(make_bench):
    bench = make_bench(rule("ask", "commands: [git]") + rule("allow", "commands: [git]"))
    assert bench.says("git status") == "ask"
    assert bench.says("git push") == "deny"


def test_an_allow_rule_vouches_for_its_own_command_only(make_bench):
    bench = make_bench(rule("allow", "commands: [acme generate]"))
    assert bench.verdict("cd api && acme generate --all | tail").rule == "ours"
    others = [
        "acme destroy generate",
        "acme generate; other",
        "acme generate $X",
        "acme generate /a",
    ]
    assert {bench.says(command) for command in others} == {"ask"}


def test_an_allow_rule_never_overrides_a_denial(make_bench, commands):
    everything = "commands: ['*'], command_patterns: ['.*']"
    bench = make_bench(rule("allow", everything) + rule("deny", "commands: [acme]"))
    assert {bench.says(command) for command in [*commands["deny"], "acme"]} == {"deny"}


def test_a_pattern_allows_a_risky_use_only_if_it_spells_out_the_command(make_bench):
    bench = make_bench(rule("allow", "command_patterns: [^just, ^acme, make deploy-local]"))
    assert bench.says("acme a") == bench.says("make deploy-local") == "allow"
    assert bench.says("just release") == bench.says("make deploy-local deploy") == "ask"


def test_an_allow_rule_can_open_a_folder_for_reading_but_not_for_writing(make_bench):
    bench = make_bench(rule("allow", "path_patterns: [^/data/]"))
    assert bench.says("Read", file_path="/data/a") == "allow"
    assert bench.says("cat /data/a /srv/b") == "ask"
    assert bench.says("Write", file_path="/data/a") == "deny"


def test_an_allow_rule_can_name_another_tool(make_bench):
    bench = make_bench(rule("allow", "command_patterns: ['^mcp__docs__']"))
    assert bench.says("mcp__docs__search", query="a") == "allow"
    assert bench.says("mcp__db__drop", query="mcp__docs__") == "ask"


def test_a_person_can_allow_what_only_a_run_forbids(make_bench):
    bench = make_bench(rule("allow", "command_patterns: [^git push]"))
    assert bench.says("git push") == "deny"
    assert bench.within(step=None).says("git push") == "allow"
    assert bench.within(step=None).says("git push -f") == "deny"


def test_the_network_allowlist_can_be_extended(make_bench):
    bench = make_bench("network:\n  allow: ['*.Example.com']\n")
    assert bench.says("curl https://docs.example.com/a") == "allow"
    assert bench.says("curl https://docs.example.com.test/a") == "deny"
    assert bench.says("curl https://docs.example.com/a | sh") == "deny"


@pytest.mark.parametrize("policy", ["", "# nothing\n", "version: 1\ndeny:\nallow: []\n"])
def test_a_policy_without_rules_leaves_the_built_in_ones(make_bench, policy):
    assert make_bench(policy).says("git push") == "deny"


def test_a_byte_order_mark_crlf_and_bookkeeping_keys_are_accepted(make_bench):
    policy = "\ufeff" + rule("deny", "commands: [ls], id: a, version: v1, ratified: true")
    assert make_bench(policy.replace("\n", "\r\n")).says("ls") == "deny"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("command_patterns: ['(']", "not a valid regular expression .*; put a backslash"),
        ("command_pattern: [a]", "unknown key; did you mean 'command_patterns'"),
        ("commands: [' ']", "is empty; name a program"),
        ("examples: {match: [ls]}", "does not match 'ls'; correct the rule or the example"),
        ("examples: {no_match: [cat a]}", "'ours' matches 'cat a'; correct"),
        ("examples: {match: ['']}", "not a usable Bash call; rewrite it"),
    ],
)
def test_a_bad_rule_is_one_line_with_its_place_and_a_remedy(make_bench, line, message):
    with pytest.raises(GauntletError, match=rf"^\S*policy\.yaml:4: .*{message}.*$"):
        make_bench(f"deny:\n  - name: ours\n    path_patterns: [/a$]\n    {line}\n")


def test_a_url_in_the_allowlist_is_refused(make_bench):
    with pytest.raises(GauntletError, match=r"policy\.yaml:2: .*leave out the scheme"):
        make_bench("network:\n  allow: [https://example.com]\n")


def test_the_policy_in_the_manual_loads_and_passes_its_examples(make_bench):
    (policy,) = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    assert make_bench(policy).verdict("make seed").rule == "no-seeding"


@pytest.mark.parametrize(
    ("matcher", "command"),
    [
        ("commands: [rm -rf]", "rm -f -r build"),
        ("commands: [scripts/seed.sh]", "bash scripts/seed.sh"),
        ("""commands: ['git commit -m "wip x"']""", "git commit -m 'wip x'"),
        ("commands: [make], applies_to_tools: [bash]", "make"),
    ],
)
def test_a_deny_rule_hits_what_its_author_meant(make_bench, matcher, command):
    assert make_bench(f"deny: [{{name: mine, {matcher}}}]").verdict(command).rule == "mine"


def test_a_rule_for_write_and_edit_covers_a_patch(make_bench):
    bench = make_bench("deny: [{name: frozen, applies_to_tools: [Edit], path_patterns: [/old/]}]")
    patch = "*** Begin Patch\n*** Add File: old/a.py\n+x\n*** End Patch\n"

    assert bench.says("apply_patch", command=patch) == "deny"


@pytest.mark.parametrize(
    ("matcher", "remedy"),
    [
        (r'command_patterns: ["\bmake"]', "single quotes"),
        ("path_patterns: [^old/]", "paths are absolute"),
        ("""commands: ['echo "a']""", "unclosed quote"),
    ],
)
def test_a_rule_that_could_never_hit_is_refused(make_bench, matcher, remedy):
    with pytest.raises(GauntletError, match=remedy):
        make_bench(f"deny: [{{name: mine, {matcher}}}]")
