"""Turns the names on the command line into the cases to run. A set is resumed as a whole."""

from collections.abc import Sequence

import attrs

from gauntlet import GauntletError, Project, suggest
from gauntlet.formatting import plural
from gauntlet_evals.case import (
    CaseFile,
    case_names,
    cases_by_set,
    cases_in_set,
    load_case,
    set_names,
)
from gauntlet_evals.results.store import Results
from gauntlet_evals.running.planning import Planner


@attrs.frozen
class Selection:
    """`cases` maps each case to the presets to run, or to an empty list for all of them.

    `sets` are to be reported as a whole, and `notes` say which cases were skipped.
    """

    cases: dict[str, list[str]]
    sets: list[str] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)


def select(
    project: Project, names: Sequence[str], presets: Sequence[str], *, new_cycle: bool
) -> Selection:
    """Without `names`, select every set, and every case that is in none."""
    selection, sets = Selection({}), set_names(project)
    for name in dict.fromkeys(names or everything(project)):
        if name not in sets:
            selection.cases[name] = list(presets)
            continue
        files = [load_case(project, case) for case in cases_in_set(project, name)]
        wanted = _presets_by_case(files, presets)
        finished = [] if new_cycle else [f.name for f in files if _is_finished(project, f, wanted)]
        if 0 < len(finished) < len(wanted):
            wanted = {case: ids for case, ids in wanted.items() if case not in finished}
            selection.notes.append(
                f"{name}: skipping {plural(len(finished), 'finished case')}; "
                "pass --new to run the whole set again"
            )
        selection.cases.update(wanted)
        selection.sets.append(name)
    return selection


def everything(project: Project) -> list[str]:
    """The names of the sets that have cases, and of the cases that are in none."""
    sets = cases_by_set(project)
    members = {case for cases in sets.values() for case in cases}
    return [*sets, *(name for name in case_names(project) if name not in members)]


def _presets_by_case(files: list[CaseFile], presets: Sequence[str]) -> dict[str, list[str]]:
    """A case that has none of the wanted presets is left out."""
    own = {file.name: [preset.id for preset in file.case.presets] for file in files}
    known = dict.fromkeys(id_ for ids in own.values() for id_ in ids)
    for name in presets:
        if name not in known:
            raise GauntletError(f"there is no preset {name!r}; {suggest(name, known)}")
    wanted = {case: [id_ for id_ in ids if id_ in (presets or ids)] for case, ids in own.items()}
    return {case: ids for case, ids in wanted.items() if ids}


def _is_finished(project: Project, file: CaseFile, wanted: dict[str, list[str]]) -> bool:
    results = Results(project, file.name)
    if file.name not in wanted or not results.numbers:
        return False
    return Planner(project, file, results, local=False).remaining(wanted[file.name]) == []
