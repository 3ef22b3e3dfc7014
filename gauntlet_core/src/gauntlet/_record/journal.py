"""The journal: one checksummed line of JSON per event, appended and never changed."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cattrs
from cattrs.preconf.json import configure_converter

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import display_path

FORMAT = 1

_KINDS: dict[str, type[events.Event]] = {
    name: cls
    for name, cls in vars(events).items()
    if isinstance(cls, type) and issubclass(cls, events.Event)
}
_LINE = re.compile(rb'(?P<body>\{.*),"crc":"(?P<crc>[0-9a-f]{8})"\}\s*')
# Unlike `Converter`, this compiles no code, which would take longer than reading most journals.
# It does not resolve annotations that are strings, so what an event holds must have none.
_converter = cattrs.BaseConverter(detailed_validation=False)
configure_converter(_converter)


def as_record(event: events.Event) -> dict[str, Any]:
    return {"event": type(event).__name__, **_converter.unstructure(event)}


def from_record(record: dict[str, Any]) -> events.Event:
    return _converter.structure(record, _KINDS[record["event"]])


class Journal:
    """Reads a journal from where it last stopped, and appends to it under the drive lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.length = 0
        self._offset = 0

    def read_new(self) -> Iterator[events.Event]:
        """The events since the last call. A last line without its newline was never stored."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                event = self._decode(line)
                self._offset += len(line)
                self.length += 1
                yield event

    def append(self, event: events.Event) -> None:
        """Store an event durably, in place of any torn line. The journal must have been read."""
        record = {"seq": self.length + 1, **as_record(event)}
        body = json.dumps(record, separators=(",", ":")).encode()
        line = b'%s,"crc":"%08x"}\n' % (body[:-1], zlib.crc32(body))
        with self.path.open("ab") as file:
            if file.tell() != self._offset:
                file.truncate(self._offset)
            file.write(line)
            file.flush()
            # Another event follows a finished step before anything is done, and is synced with it.
            if not isinstance(event, events.StepFinished):
                os.fsync(file.fileno())
        self._offset += len(line)
        self.length += 1

    def damage(self, problem: str) -> GauntletError:
        return GauntletError(
            f"{display_path(self.path)}:{self.length + 1}: the journal is damaged ({problem}); "
            "restore it from a backup, or delete this line and all after it to go on from there"
        )

    def _decode(self, line: bytes) -> events.Event:
        match = _LINE.fullmatch(line)
        if not match or zlib.crc32(body := match["body"] + b"}") != int(match["crc"], 16):
            raise self.damage("the line does not match its checksum")
        record = json.loads(body)
        if record["seq"] != self.length + 1:
            raise self.damage(f"event {record['seq']} is out of place")
        if record["event"] not in _KINDS or record.get("format", FORMAT) > FORMAT:
            raise GauntletError(
                f"{display_path(self.path)}: written by a newer Gauntlet; upgrade to open it"
            )
        try:
            return from_record(record)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self.damage(f"not a whole {record['event']} event") from None
