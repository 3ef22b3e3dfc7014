"""Starting an eval, once its estimate has been seen, and stopping one."""

from collections.abc import Sequence

from flask import g, redirect, render_template, request
from werkzeug import Response

from gauntlet import GauntletError, digest, one_line, write_text
from gauntlet.commands import launch_detached
from gauntlet_evals.case import load_case
from gauntlet_evals.pages.subjects import Subject
from gauntlet_evals.running.estimate import estimate
from gauntlet_evals.running.selection import select

_NUMBER_OPTIONS = ("budget", "jobs")


def start(name: str) -> Response | tuple[str, int]:
    """Show the estimate for the form's choices. Start only if the form had shown that estimate."""
    subject, form = Subject.named(g.project, name), request.form
    cases = (load_case(g.project, each.name).case for each in subject.cases)
    presets = list(dict.fromkeys(preset.id for case in cases for preset in case.presets))
    chosen = form.getlist("preset") if request.method == "POST" else presets
    new_cycle = "new" in form
    selection, estimated, fingerprint, problem = None, None, "", None
    try:
        if not chosen:
            raise GauntletError("choose at least one preset")
        selection = select(g.project, [name], chosen, new_cycle=new_cycle)
        estimated = estimate(g.project, selection, new_cycle=new_cycle, due=False)
        fingerprint = digest(repr((estimated.table, estimated.resumed)))
        if "start" in form:
            if form.get("seen") != fingerprint:
                raise GauntletError("the estimate has changed; check it, and press Start again")
            _launch(subject, chosen, new_cycle=new_cycle)
            return redirect(subject.url, 303)
    except GauntletError as error:
        problem = str(error)
    page = render_template(
        "evals/start.html",
        subject=subject,
        presets=presets,
        chosen=chosen,
        selection=selection,
        estimate=estimated,
        fingerprint=fingerprint,
        problem=problem,
    )
    return page, 409 if problem and "start" in form else 200


def stop(name: str) -> Response:
    subject = Subject.named(g.project, name)
    for results in subject.running:
        results.ask_to_stop()
    return redirect(subject.url, 303)


def _launch(subject: Subject, presets: Sequence[str], *, new_cycle: bool) -> None:
    """Start `eval run`, and wait until its trials begin. Raises if the command is refused."""
    if subject.running:
        raise GauntletError(f"{subject.running[0].name} is running; wait for it, or stop it")
    numbers = {key: one_line(request.form.get(key, ""), 30) for key in _NUMBER_OPTIONS}
    options = [f"--preset={each}" for each in presets]
    options += [f"--{key}={value}" for key, value in numbers.items() if value]
    if new_cycle:
        options.append("--new")
    before = [each.last_start for each in subject.cases]

    def has_started(_pid: int) -> bool:
        return [each.last_start for each in subject.cases] != before

    write_text(subject.log, "")
    arguments = ["eval", "run", *options, "--", subject.name]
    launched = launch_detached(subject.project.root, arguments, subject.log, has_started)
    if launched.exit_code and not has_started(launched.pid):
        raise GauntletError(launched.last_line.removeprefix("error: ").removeprefix("Error: "))
