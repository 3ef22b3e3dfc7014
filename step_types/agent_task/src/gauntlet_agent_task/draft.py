"""An agent task's `draft`: how to complete a document that the user has begun."""

import attrs

from gauntlet import GauntletError, Plugins, StepCheck, suggest

_HOOK = "gauntlet_draft_mergers"


@attrs.frozen(kw_only=True)
class Draft:
    """The agent replies only with additions, so that it cannot lose the user's text."""

    prompt: str
    merge: str

    def check(self, check: StepCheck) -> None:
        check.asset(self.prompt)
        if self.merge not in (known := check.plugins.registry(_HOOK)):
            remedy = suggest(self.merge, known)
            raise GauntletError(f"no installed plugin has the merger {self.merge!r}; {remedy}")

    def merged(self, plugins: Plugins, text: str, additions: str) -> str:
        whole: str = plugins.registry(_HOOK)[self.merge](text, additions)
        return whole
