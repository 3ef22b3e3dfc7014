"""The `side_by_side` step, which `parallel_phases` puts before a loop over the phases."""

import json

import attrs

from gauntlet import Done, Policy, Step, StepContext, write_text
from gauntlet.formatting import plural
from gauntlet_parallel import PHASES
from gauntlet_parallel.commands import undeclared
from gauntlet_parallel.graph import GRAPH_FILE, Graph
from gauntlet_parallel.scheduler import Scheduler


@attrs.frozen(kw_only=True)
class SideBySide(Step):
    """Does the iterations of the later `stage` in child runs, which leaves the stage none to do."""

    stage: str

    def execute(self, ctx: StepContext) -> Done:
        graph = Graph(ctx.plugins.registry("gauntlet_variables")[PHASES].read(ctx.artifacts))
        if graph.is_chain and not ctx.run.state.children:
            return Done("each phase needs the one before it, so they are built in turn")
        write_text(ctx.folder / GRAPH_FILE, json.dumps(graph.as_json(self.stage)))
        limits = ctx.config.sandbox.limits(Policy(writable=()), ctx.git.path)
        is_contained = ctx.config.sandbox.confines and limits is not None and not limits.network
        if not is_contained and (steps := undeclared(ctx.run, self.stage)):
            warning = (
                f"{', '.join(steps)} may run again to check a merge, with effects beyond the tree; "
                "give a step that is no check `repeat_on_merge: false`"
            )
            ctx.once("warned", lambda: ctx.warn(warning))
        if ctx.once("loose", lambda: ctx.git.revision().dirty):
            message = "PLAN wip: Commit loose work\n\nThe phases start from a commit."
            ctx.commit("hand-over", message, author=None, phase="PLAN", base=ctx.git.head())
        with ctx.children(self.stage, list(graph.needs)) as children:
            remarks = Scheduler(ctx, children, graph, self.stage).run()
        order = ", ".join(label for label in ctx.run.state.joined if label in graph.needs)
        return Done(f"{plural(len(graph.needs), 'phase')} built, and merged as {order}", remarks)
