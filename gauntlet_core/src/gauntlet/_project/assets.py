"""Prompts, pipelines and policy: shipped in plugins, overridden by files of the same name."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.text import digest, display_path, is_inside, read_text, suggest, write_text


class Assets:
    """Prompts, pipelines and policy files, by relative name, such as `prompts/triage.md`.

    A file in the project's `own` folder overrides a plugin's file of the same name.
    """

    def __init__(self, own: Path, built_in: Sequence[Path]) -> None:
        self._own = own
        self._built_in = built_in
        self._replacements: Mapping[str, Path] = {}

    def overriding(self, replacements: Mapping[str, Path]) -> "Assets":
        """These assets, with other files in place of some."""
        assets = Assets(self._own, self._built_in)
        assets._replacements = {**self._replacements, **replacements}
        return assets

    def path(self, name: str) -> Path:
        """Return the file that holds the asset. Raises `GauntletError` if there is none."""
        if name in self._replacements:
            return self._replacements[name]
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
        """Return the asset's text. Raises `GauntletError` if there is none."""
        return read_text(self.path(name))

    def names(self, subfolder: str) -> list[str]:
        """Return the names of the assets that are directly inside `subfolder`."""
        found = {
            path.relative_to(folder).as_posix()
            for folder in (self._own, *self._built_in)
            for path in (folder / subfolder).glob("[!.]*")
            if path.is_file()
        }
        return sorted(found)

    def built_in(self) -> dict[str, Path]:
        """Return the plugins' files by name, whether or not the project overrides them."""
        return {
            path.relative_to(folder).as_posix(): path
            for folder in reversed(self._built_in)
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        }

    def own_path(self, name: str) -> Path:
        """Return the path of the project's own file for the asset, which may not exist."""
        return self._own / name

    def overrides(self, used: Iterable[str]) -> list[str]:
        """Return the assets that the project overrides, of those that a run with `used` needs."""
        needed = self._needed(used)
        return [
            name for name in needed if name in self._replacements or (self._own / name).is_file()
        ]

    def freeze(self, used: Iterable[str], destination: Path) -> dict[str, str]:
        """Copy the assets that a run needs, and return their hashes."""
        texts = {name: self.read(name) for name in self._needed(used)}
        for name, text in texts.items():
            write_text(destination / name, text)
        return {name: digest(text) for name, text in texts.items()}

    def _needed(self, used: Iterable[str]) -> list[str]:
        """The `used` assets, and those that plugins read without declaring them."""
        undeclared = {name for name in self.built_in() if not name.startswith("pipelines/")}
        return sorted(undeclared.union(used))
