"""What a stranger's plugin can do, with the public API alone."""

import os
import re
import subprocess
import sys

import attrs
import click
import pytest

import gauntlet
from helpers import assert_refused, bash, drive, gate, script, shell, task


@attrs.frozen(kw_only=True)
class GreetingSettings:
    greeting: str = "Hello"


@attrs.frozen
class Receipt:
    number: int


def greeter(paid):
    @attrs.frozen(kw_only=True)
    class Greet(gauntlet.Step):
        name: str

        def execute(self, ctx):
            def pay():
                paid.append(self.name)
                return Receipt(len(paid))

            receipt = ctx.once("pay", pay, Receipt)
            answer = ctx.ask("sure", "Are you sure?")
            greeting = ctx.config.get(GreetingSettings).greeting
            return gauntlet.Done(f"{greeting}, {self.name} #{receipt.number}: {answer.text}")

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"greet": Greet}

        @gauntlet.hookimpl
        def gauntlet_settings(self):
            return GreetingSettings

    return Plugin()


def test_a_step_type_gets_settings_durable_calls_and_questions(scratch):
    paid = []
    scratch.plugins["greeter"] = greeter(paid)
    scratch.configure(greeting="Hi")
    scratch.pipeline({"id": "greet", "type": "greet", "name": "world"})

    drive(scratch, "run", to="parked_for_response")
    drive(scratch, "resume", "--response", "Yes.", to="done")

    assert paid == ["world"]
    assert scratch.run().state.step("greet").note == "Hi, world #1: Yes."
    assert "greeter" in scratch.cli("plugins").stdout


def test_a_plugin_adds_a_command(scratch):
    @click.command()
    @gauntlet.pass_project
    def where(project):
        click.echo(project.root.name)

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_commands(self):
            return {"where": where}

    scratch.plugins["where"] = Plugin()

    assert scratch.cli("where").stdout == "repo\n"
    assert "where" in scratch.cli("--help").stdout


def test_a_broken_observer_is_logged_and_the_run_goes_on(scratch, caplog):
    class Broken:
        @gauntlet.hookimpl
        def gauntlet_event(self, event):
            raise RuntimeError("oops")

    scratch.plugins["broken"] = Broken()
    scratch.pipeline(shell("a"))

    drive(scratch, "run", to="done")

    assert "the plugin 'broken' failed on an event" in caplog.text


def test_a_bug_in_a_step_type_halts_with_the_traceback_on_file(scratch):
    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"unfinished": gauntlet.Step}

    scratch.plugins["buggy"] = Plugin()
    scratch.pipeline({"id": "a", "type": "unfinished"})

    result = drive(scratch, "run", to="halted")

    assert "Traceback" not in result.stdout
    assert "NotImplementedError" in (scratch.run().folder / "error.txt").read_text()


class Misspelt:
    @gauntlet.hookimpl
    def gauntlet_judge_rung(self):
        return {}


class MisspeltAndOptional:
    @gauntlet.hookimpl(optionalhook=True)
    def gauntlet_notifers(self):
        return {}


class Undecorated:
    def gauntlet_judge_rungs(self):
        return {}


class WrongArgument:
    @gauntlet.hookimpl(optionalhook=True)
    def gauntlet_notifiers(self, project):
        return {}


@pytest.mark.parametrize(
    ("plugin", "complaint"),
    [
        ("no_such_module", "the plugin 'guard' failed to load"),
        (Misspelt(), "no hook gauntlet_judge_rung, and the nearest is gauntlet_judge_rungs"),
        (MisspeltAndOptional(), "the nearest is gauntlet_notifiers"),
        (Undecorated(), "gauntlet_judge_rungs lacks @gauntlet.hookimpl"),
        (WrongArgument(), "{'project'}"),
    ],
)
def test_a_plugin_that_does_not_load_stops_driving_but_not_looking(scratch, plugin, complaint):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")
    scratch.plugins["guard"] = plugin

    assert_refused(scratch.cli("approve", "feature"), complaint)
    assert_refused(scratch.cli("plugins"), complaint)
    assert scratch.cli("status", "feature").exit_code == 0
    scratch.configure(disabled_plugins=["guard"])
    drive(scratch, "approve", to="done")


def test_a_hook_that_returns_no_mapping_is_named(scratch):
    class Listing:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return [gauntlet.Step]

    scratch.plugins["listing"] = Listing()

    assert_refused(
        scratch.cli("validate"), "'listing'", "gauntlet_step_types must return a mapping"
    )


def test_a_disabled_plugin_provides_nothing_and_its_keys_may_stay(scratch):
    scratch.pipeline(shell("a"))
    scratch.configure(disabled_plugins=["notify", "reprots"], notify={"slack": False})

    listing = dict(line.split(None, 1) for line in scratch.cli("plugins").stdout.splitlines())

    assert (listing["notify"], listing["reports"]) == ("(disabled)", "commands: report")
    assert "No such command" in scratch.cli("notify", "test").stderr
    assert "did you mean 'reports'?" in drive(scratch, "run", to="done").stdout

    def suggested():
        return re.findall(r"(?m)^  gauntlet (\w+)", scratch.cli("status", "feature").stdout)

    assert suggested() == ["finish", "clean", "publish", "revise"]
    scratch.configure(disabled_plugins=["pull_requests", "sync"])
    assert suggested() == ["finish", "clean"]


@pytest.mark.parametrize("name", gauntlet.Plugins().names)
def test_any_one_plugin_can_be_disabled(scratch, name):
    scratch.configure(disabled_plugins=[name])

    assert scratch.cli("plugins").exit_code == scratch.cli("--help").exit_code == 0


def test_a_run_does_not_go_on_without_a_rung_that_it_began_with(scratch):
    script(scratch, {"tools": [bash("touch made")]})
    scratch.pipeline(gate(), task())
    drive(scratch, "run", to="parked_gate")
    scratch.configure(disabled_plugins=["judge-policy"])

    assert_refused(scratch.cli("approve", "feature"), "policy")


def test_a_name_clash_names_both_plugins(scratch):
    class Rival:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"shell": gauntlet.Step}

    scratch.plugins["rival"] = Rival()
    scratch.pipeline(shell("a"))

    assert_refused(scratch.cli("validate"), "'shell' and 'rival' both offer 'shell'")
    scratch.configure(disabled_plugins=["rival"])
    drive(scratch, "run", to="done")


@pytest.mark.parametrize(
    ("command", "needless"),
    [
        (["status", "feature", "--json"], {"gauntlet._drive.engine", "gauntlet.findings._ledger"}),
        (["--help"], {"gauntlet.events"}),
    ],
)
def test_looking_loads_nothing_heavy(scratch, command, needless):
    scratch.pipeline(gate())
    drive(scratch, "run", to="parked_gate")

    traced = [sys.executable, "-v", "-m", "gauntlet", *command]
    done = subprocess.run(traced, cwd=scratch.root, capture_output=True, text=True, check=True)

    imported = set(re.findall(r"(?m)^import '(.+?)'", done.stderr))
    assert "gauntlet_runs" in imported
    assert not imported & {"litellm", "flask", "git", "rich", "tree_sitter", "jsonschema"}
    assert not imported & needless


def test_a_run_of_plain_commands_loads_nothing_heavy(scratch):
    scratch.pipeline(shell("a"))

    traced = [sys.executable, "-v", "-m", "gauntlet", "run", "feature"]
    done = subprocess.run(traced, cwd=scratch.root, capture_output=True, text=True, check=True)

    imported = set(re.findall(r"(?m)^import '(.+?)'", done.stderr))
    assert "gauntlet._drive.engine" in imported
    assert not imported & {"litellm", "flask", "git", "gauntlet.test_results"}


@pytest.mark.parametrize(("reason", "state"), [("waiting", "parked_waiting"), ("gate", "halted")])
def test_however_a_step_parks_there_is_a_way_on(scratch, reason, state):
    class Wait(gauntlet.Step):
        def execute(self, ctx):
            raise gauntlet.Park(reason, "the build is not ready")

    class Plugin:
        @gauntlet.hookimpl
        def gauntlet_step_types(self):
            return {"wait": Wait}

    scratch.plugins["wait"] = Plugin()
    scratch.pipeline({"id": "a", "type": "wait"})

    drive(scratch, "run", to=state)
    drive(scratch, "abort", to="aborted")


def providing(hook, value):
    return type("Mine", (), {hook: staticmethod(gauntlet.hookimpl(lambda: value))})


def test_a_command_that_cannot_be_imported_spoils_no_other(scratch):
    scratch.plugins["mine"] = providing("gauntlet_commands", {"lost": "no_such_module:verb"})

    assert "It is broken" in scratch.cli("--help").stdout
    assert_refused(scratch.cli("plugins"), "'mine'", "no_such_module")


def test_a_plugin_cannot_take_one_of_the_kernels_verbs(scratch):
    scratch.plugins["mine"] = providing("gauntlet_commands", {"version": click.Command("version")})

    assert_refused(scratch.cli("plugins"), "both offer 'version'")


def test_a_broken_plugin_is_named_for_its_verb_and_can_be_disabled_with_its_keys(scratch):
    scratch.plugins["mine"] = "no_such_module"
    scratch.pipeline(shell("a"))
    scratch.configure(key_of_mine=1)

    assert_refused(scratch.cli("verb-of-mine"), "'mine' failed to load")
    scratch.configure(disabled_plugins=["mine"])
    assert "key_of_mine: has no effect" in drive(scratch, "run", to="done").stdout


def test_observers_are_told_in_the_order_that_they_ask_for(scratch):
    told = []
    for option in ("trylast", "tryfirst"):
        observer = gauntlet.hookimpl(**{option: True})(lambda option=option: told.append(option))
        scratch.plugins[option] = type(option, (), {"gauntlet_event": staticmethod(observer)})
    scratch.pipeline(shell("a"))

    drive(scratch, "run", to="done")

    assert told[:2] == ["tryfirst", "trylast"]


def test_two_plugins_cannot_define_one_config_key(scratch):
    scratch.plugins["mine"] = providing("gauntlet_settings", attrs.make_class("Mine", ["notify"]))

    assert_refused(scratch.cli("validate"), "gauntlet_notify and", "the config key 'notify'")


@pytest.mark.parametrize(
    ("name", "plugin", "complaint"),
    [
        ("mine", providing("gauntlet_settings", dict), "must return an attrs class"),
        (
            "shell",
            providing("gauntlet_adapters", {}),
            "gauntlet_shell and Mine both have that name",
        ),
    ],
)
def test_other_faults_of_a_plugin_are_named(scratch, name, plugin, complaint):
    scratch.plugins[name] = plugin

    assert_refused(scratch.cli("plugins"), complaint)


def test_a_step_that_returns_nothing_or_lacks_its_decorator_is_told_so(scratch):
    class Silent(gauntlet.Step):
        def execute(self, ctx):
            pass

    class Bare(gauntlet.Step):
        size: int = 1

    scratch.plugins["mine"] = providing("gauntlet_step_types", {"silent": Silent, "bare": Bare})
    scratch.pipeline({"id": "a", "type": "bare", "size": 2})
    assert_refused(scratch.cli("validate"), "Bare has keys; give it @attrs.frozen")
    scratch.pipeline({"id": "a", "type": "silent"})
    assert "it must return Done" in drive(scratch, "run", to="halted").stdout


def imported_by(scratch, *command):
    traced = [sys.executable, "-v", "-m", "gauntlet", *command]
    done = subprocess.run(traced, cwd=scratch.root, capture_output=True, text=True)
    return set(re.findall(r"(?m)^import '(.+?)'", done.stderr)), done


def test_status_loads_only_the_plugins_that_it_uses_and_still_checks_the_config(scratch):
    scratch.pipeline(gate())
    scratch.spawn("run", "feature").communicate()

    imported, _ = imported_by(scratch, "status", "feature")
    assert "gauntlet_runs" in imported
    assert not imported & {"gauntlet_shell", "gauntlet_evals", "importlib.metadata"}

    scratch.configure(test_command=3)
    assert "test_command: expected text" in imported_by(scratch, "status", "feature")[1].stderr
    scratch.configure(test_command="true", test_comand="true")
    assert "did you mean 'test_command'?" in imported_by(scratch, "status", "feature")[1].stderr


def test_a_plugin_that_is_installed_or_edited_later_is_noticed(scratch, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    os.environ["PYTHONPATH"] = str(site)
    scratch.pipeline(gate())
    scratch.spawn("run", "feature").communicate()
    (site / "late-1.dist-info").mkdir()
    (site / "late-1.dist-info/METADATA").write_text("Name: late\nVersion: 1\n")
    (site / "late-1.dist-info/entry_points.txt").write_text("[gauntlet]\nlate = late\n")
    (site / "late.py").write_text("import gauntlet\n")
    assert "late" in imported_by(scratch, "status", "feature")[0]
    imported_by(scratch, "status", "feature")

    with (site / "late.py").open("a") as module:
        module.write("@gauntlet.hookimpl\ndef gauntlet_status_fields():\n")
        module.write("    return {'late': lambda run, config: {'mood': 'good'}}\n")

    assert '"mood": "good"' in imported_by(scratch, "status", "feature", "--json")[1].stdout
