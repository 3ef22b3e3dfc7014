"""An organisation's rules. With `judge: {required: [acme]}`, no run starts without them."""

import re

import gauntlet

_OFF_LIMITS = {
    r"\bprod-db\b": "the production database is off limits; use staging-db",
    r"\blegacy/": "legacy/ is frozen; work in src/",
}


class Acme(gauntlet.Rung):
    """It only denies, and any rung's denial wins, so no other rule can get round it."""

    def judge(self, call: gauntlet.ToolCall) -> gauntlet.Verdict | None:
        # Commands, patches and file tools each name things in their own way, so look at it all.
        given = " ".join(map(str, call.input.values()))
        for pattern, reason in _OFF_LIMITS.items():
            if re.search(pattern, given):
                return gauntlet.Verdict(allow=False, reason=reason, rule="acme")
        return None


@gauntlet.hookimpl
def gauntlet_judge_rungs() -> dict[str, type[gauntlet.Rung]]:
    return {"acme": Acme}
