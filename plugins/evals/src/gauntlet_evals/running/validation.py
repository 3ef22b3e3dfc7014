"""The checks of eval cases that `gauntlet validate` makes. They write and run nothing."""

from collections.abc import Iterator

from gauntlet import Check, GauntletError, Project
from gauntlet.formatting import plural
from gauntlet_evals.case import case_names, load_case
from gauntlet_evals.running.kits import KitBuilder
from gauntlet_evals.running.reference import load_reference
from gauntlet_evals.running.source import local_commit, local_repository


def check_cases(project: Project) -> Iterator[Check]:
    valid = 0
    for name in case_names(project):
        try:
            _check_case(project, name)
            valid += 1
        except GauntletError as error:
            yield Check("blocker", f"eval {name}", str(error))
    if valid:
        yield Check("ok", "evals", plural(valid, "case"))


def _check_case(project: Project, name: str) -> None:
    file = load_case(project, name)
    reference = load_reference(project, file)
    for preset in file.case.presets:
        builder = KitBuilder(project, file, preset)
        builder.run_kit()
        builder.judging_kit(reference)
        if local := local_repository(project.root, preset.repo):
            with file.node_of(preset).blaming():
                local_commit(local, preset.repo, preset.ref)
