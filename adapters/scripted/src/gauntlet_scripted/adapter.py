"""The `scripted` adapter, which runs one turn of a script."""

import time
import uuid
from pathlib import Path
from typing import ClassVar

import attrs

from gauntlet import Access, Adapter, AgentError, Message, Metered, SessionStarted, Turn
from gauntlet_scripted.script import choose, load_script


@attrs.frozen(kw_only=True)
class Scripted(Adapter):
    """A scripted agent. `script` is the path of a YAML file, relative to the checkout.

    `pause_s` slows the agent down before each action, so that a person can watch it.
    """

    uses_tools: ClassVar[bool] = True
    scripted: ClassVar[bool] = True

    script: str
    pause_s: float = attrs.field(default=0, validator=attrs.validators.ge(0))

    def files(self, checkout: Path) -> list[Path]:
        return [checkout / self.script]

    def is_confined(self, access: Access, *, executor_confines: bool) -> bool:  # noqa: ARG002
        return executor_confines

    def preflight(self, checkout: Path) -> None:
        load_script(checkout / self.script)

    def run(self, turn: Turn) -> str:
        scripted = choose(self.script, turn)
        turn.emit(SessionStarted(turn.session or uuid.uuid4().hex))
        for call in scripted.tools:
            time.sleep(self.pause_s)
            call.run(turn)
        time.sleep(self.pause_s)
        if scripted.usage:
            turn.emit(Metered(scripted.usage))
        if scripted.error:
            raise AgentError(scripted.error, scripted.text)
        turn.emit(Message(scripted.text))
        return scripted.text
