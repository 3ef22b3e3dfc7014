"""When `status` offers `sync` and `revise`."""

from gauntlet import Config, Git, Run
from gauntlet.status import action_json


def status_fields(run: Run, _config: Config) -> dict[str, object]:
    if run.state.start.parent or not run.allows("extend"):
        return {}
    actions, base = [], run.state.start.base_branch
    if run.status == "done":
        reopens = "sends the work back with your notes, and reviews and tests the changes"
        actions.append(action_json(run, "revise --notes", reopens, needs=["notes"]))
    if Git(run.root).resolve(f"refs/heads/{base}") not in (None, run.state.bases[-1]):
        merges = f"merges the new commits of {base} into the run, and drives on"
        actions.append(action_json(run, "sync", merges))
    return {"optional_actions": actions}
