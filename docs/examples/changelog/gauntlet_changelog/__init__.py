"""A step type with durable calls: `{id: log, type: changelog, agent: mechanic}`."""

from datetime import UTC, datetime

import attrs

import gauntlet

_PROMPT = "Write the changelog's entry for this change: one sentence, for the project's users."


@attrs.frozen(kw_only=True)
class Changelog(gauntlet.Step):
    agent: str

    def check(self, check: gauntlet.StepCheck) -> None:
        check.agent(self.agent, "none")

    def execute(self, ctx: gauntlet.StepContext) -> gauntlet.Done:
        changes = ctx.changes(ctx.base_commit)
        if not changes:
            raise gauntlet.Fail("nothing has changed")
        # After a park or a crash this runs again, and the next two calls return what they did.
        day = ctx.once("day", lambda: datetime.now(UTC).date().isoformat())
        prompt = f"{_PROMPT}\n\n{changes.section('The change')}"
        entry = gauntlet.one_line(ctx.agent("draft", self.agent, prompt, access="none"))
        if "BREAKING" in entry:
            entry += " " + ctx.ask("upgrade", "How do users upgrade?", [entry]).text
        name = f"changelog.d/{day}-{ctx.run.slug}.md"
        gauntlet.write_text(ctx.git.path / name, entry + "\n")
        return gauntlet.Done(f"wrote {name}")


@gauntlet.hookimpl
def gauntlet_step_types() -> dict[str, type[gauntlet.Step]]:
    return {"changelog": Changelog}
