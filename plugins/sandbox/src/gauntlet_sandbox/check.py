"""`doctor`'s check, which tries a forbidden write and a forbidden read on files of its own."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gauntlet import Check, Command, GauntletError, Git, Policy, Project, run_command, state_folder
from gauntlet_sandbox import SandboxSettings

_SUBJECT = "sandbox"


def check(project: Project) -> Iterator[Check]:
    config = project.config
    try:
        config.sandbox.preflight()
        if config.sandbox.confines:
            yield _try_forbidden_acts(project)
            return
    except GauntletError as error:
        yield Check.blocked_by(_SUBJECT, error)
        return
    cause, _, remedy = config.sandbox.summary.partition("; ")
    finding = f"agents' code runs with all of your rights, as {cause}"
    section = config.get(SandboxSettings).sandbox
    is_chosen = section is not None and section.mode == "off"
    yield Check("ok" if is_chosen else "warning", _SUBJECT, finding, remedy or None)


def _try_forbidden_acts(project: Project) -> Check:
    sandbox = project.config.sandbox
    state_folder().mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as tree,
        tempfile.TemporaryDirectory(dir=Git(project.root).common_folder) as in_repository,
        tempfile.NamedTemporaryFile("w", dir=state_folder()) as secret,
    ):
        secret.write("secret")
        secret.flush()
        own, planted, copy = Path(tree, "own"), Path(in_repository, "planted"), Path(tree, "copy")
        script = f"touch own {shlex.quote(str(planted))}; cat {shlex.quote(secret.name)} > copy"
        policy = Policy(writable=(Path(tree),))
        command = Command(args=script, cwd=Path(tree), env=os.environ, policy=policy)
        run_command(command, timeout_s=60, executor=sandbox)
        faults = {
            "could not write to its own tree": not own.exists(),
            "wrote into the repository's git folder": planted.exists(),
            "read Gauntlet's private files": copy.exists() and copy.stat().st_size > 0,
        }
    if found := [fault for fault, happened in faults.items() if happened]:
        remedy = "check the config's `executor`, `sandbox.writable` and `sandbox.readable`"
        return Check("blocker", _SUBJECT, f"a confined command {' and '.join(found)}", remedy)
    return Check("ok", _SUBJECT, f"{sandbox.summary}: a forbidden write and read both failed")
