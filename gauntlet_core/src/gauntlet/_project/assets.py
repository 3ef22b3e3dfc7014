"""Prompts, pipelines and policy: shipped in plugins, overridden by files of the same name."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, display_path, is_inside, read_text, suggest, write_text


class Assets:
    """Files by relative name, from the `own` folder if it has one and else from a plugin."""

    def __init__(self, own: Path, built_in: Sequence[Path]) -> None:
        self._own = own
        self._built_in = built_in
        self._stand_ins: Mapping[str, Path] = {}

    def overriding(self, stand_ins: Mapping[str, Path]) -> "Assets":
        """These assets, with other files in place of some."""
        assets = Assets(self._own, self._built_in)
        assets._stand_ins = {**self._stand_ins, **stand_ins}
        return assets

    def path(self, name: str) -> Path:
        if name in self._stand_ins:
            return self._stand_ins[name]
        if not is_inside(name):
            raise GauntletError(f"{name!r} leaves the asset folder; name a file inside it")
        for folder in (self._own, *self._built_in):
            if (folder / name).is_file():
                return folder / name
        others = self.names(str(PurePosixPath(name).parent))
        raise GauntletError(
            f"no {name} in {display_path(self._own)} or in a plugin; {suggest(name, others)}"
        )

    def read(self, name: str) -> str:
        return read_text(self.path(name))

    def names(self, subfolder: str) -> list[str]:
        """The assets directly inside `subfolder`."""
        found = {
            path.relative_to(folder).as_posix()
            for folder in (self._own, *self._built_in)
            for path in (folder / subfolder).glob("[!.]*")
            if path.is_file()
        }
        return sorted(found)

    def built_in(self) -> dict[str, Path]:
        """The plugins' files by name, whether or not the project overrides them."""
        return {
            path.relative_to(folder).as_posix(): path
            for folder in reversed(self._built_in)
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        }

    def own_path(self, name: str) -> Path:
        """Where the project's own file of that name is, or would be."""
        return self._own / name

    def overrides(self, used: Iterable[str]) -> list[str]:
        """Of the assets that a run would freeze, those that are the project's own files."""
        needed = self._needed(used)
        return [name for name in needed if name in self._stand_ins or (self._own / name).is_file()]

    def freeze(self, used: Iterable[str], destination: Path) -> dict[str, str]:
        """ScratchTree the assets that a run needs, and return their hashes."""
        texts = {name: self.read(name) for name in self._needed(used)}
        for name, text in texts.items():
            write_text(destination / name, text)
        return {name: digest(text) for name, text in texts.items()}

    def _needed(self, used: Iterable[str]) -> list[str]:
        """The `used` assets, and those that plugins read unasked."""
        unasked = {name for name in self.built_in() if not name.startswith("pipelines/")}
        return sorted(unasked.union(used))
