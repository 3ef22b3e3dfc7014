"""Waiting for git, which may itself be waiting for a passphrase or another answer."""

import logging
import subprocess
from collections.abc import Callable

import attrs

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import one_line
from gauntlet._workspace import posix
from gauntlet._workspace.deadline import Deadline

_LOOK_EVERY_S = 0.5
_TELL_AFTER_S = 20
# The arguments with which git asks gpg or ssh-keygen to sign.
_SIGNING_WORDS = ({"-bsau"}, {"-Y", "sign"})


SIGNING_REMEDY = (
    "unlock your signing key in gpg-agent or ssh-agent, or turn commit.gpgsign off, and try again"
)


class SigningTimeout(GauntletError):
    """The signer is still waiting, most likely for a passphrase."""


@attrs.frozen(kw_only=True)
class GitTimeouts:
    """How long a git command and its signer may take, and whom to `tell` of a long wait."""

    limit_s: float = 1800
    signing_s: float = 60
    tell: Callable[[str], None] = logging.getLogger("gauntlet").warning

    def wait(self, process: "subprocess.Popen[bytes]", command: str) -> tuple[bytes, bytes]:
        """Return git's output and errors. If it takes too long, end it and its children."""
        streams = bytearray(), bytearray()
        limit, look = Deadline(self.limit_s, self.limit_s), Deadline(_LOOK_EVERY_S)
        quiet, signing = Deadline(min(_TELL_AFTER_S, self.limit_s / 2)), Deadline(self.signing_s)
        try:
            for is_stderr, chunk in posix.read_pipes(process):
                streams[is_stderr].extend(chunk)
                if not look.has_passed():
                    continue
                look.restart()
                children = posix.commands_of_children(process.pid)
                signs = any(words <= set(child) for child in children for words in _SIGNING_WORDS)
                awaited = "the signer, which may want a passphrase" if signs else _named(children)
                if not signs:
                    signing.restart()
                if signing.has_passed():
                    problem = f"signing a commit was still waiting after {self.signing_s:g} s"
                    raise SigningTimeout(f"{problem}; {SIGNING_REMEDY}")
                if limit.has_passed():
                    raise GauntletError(
                        f"git {command} was ended after {self.limit_s:g} s, waiting for {awaited}; "
                        "see that it asks no question, or raise worktree.git_timeout_s"
                    )
                if quiet.has_passed():
                    quiet = Deadline(None)
                    self.tell(f"git {command} is waiting for {awaited}")
        except BaseException:
            posix.end_process_tree(process.pid)
            raise
        finally:
            process.wait()
        return bytes(streams[0]), bytes(streams[1])


def _named(children: list[list[str]]) -> str:
    """Name the first child by two arguments only, because later ones may hold a password."""
    return f"`{one_line(' '.join(children[0][:2]), 200)}`" if children else "the disk"
