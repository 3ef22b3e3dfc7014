"""What an agent's CLI can be given beside its own tools: skills and MCP servers."""

import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from gauntlet import DataError, GauntletError, is_inside


@attrs.frozen(kw_only=True)
class McpServer:
    """A program to start, or a `url` whose bearer token is in the variable `token_env`.

    `allow` has globs for the tools that need no model's verdict. The judge's rules still apply.
    `files` are the files and folders of the checkout that it needs beside those in its command.
    """

    command: str | None = None
    args: list[str] = attrs.Factory(list)
    env: dict[str, str] = attrs.Factory(dict)
    url: str | None = None
    token_env: str | None = None
    allow: list[str] | None = None
    files: list[str] = attrs.Factory(list)

    def __attrs_post_init__(self) -> None:
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of `command` and `url`")

    def argv(self, checkout: Path) -> list[str]:
        """No sandbox holds a server, so it runs from the checkout, which agents cannot edit."""
        start = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(checkout)]
        return [*start, self.command or "", *self.args]


@attrs.frozen(kw_only=True, slots=False)
class SkillsAndServers:
    """An adapter that can pass these on names this class first among its bases.

    `skills` are folders with a SKILL.md, from the top of the checkout.
    """

    skills: list[str] = attrs.field(factory=list)
    mcp_servers: dict[str, McpServer] = attrs.field(factory=dict)

    @skills.validator
    def _inside_the_repository(self, _: object, skills: list[str]) -> None:
        for index, folder in enumerate(skills):
            if not is_inside(folder) or not Path(folder).name:
                problem = f"{folder!r} must be a folder in the repository, named from its top"
                raise DataError(problem, ("skills", index))
            if Path(folder).name in (Path(earlier).name for earlier in skills[:index]):
                raise DataError("an earlier skill has this name; rename one", ("skills", index))

    @mcp_servers.validator
    def _plainly_named(self, _: object, servers: dict[str, McpServer]) -> None:
        for name in servers:
            if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
                problem = "name it with letters and digits, joined by single '-' or '_'"
                raise DataError(problem, ("mcp_servers", name))

    def skill_folders(self, checkout: Path) -> list[Path]:
        for folder in self.skills:
            if not (checkout / folder / "SKILL.md").is_file():
                raise GauntletError(f"there is no {folder}/SKILL.md; name a folder that has one")
        return [checkout / folder for folder in self.skills]

    def files(self, checkout: Path) -> Iterator[Path]:
        """The skills, and the files that the servers' commands name."""
        yield from self.skill_folders(checkout)
        for server in self.mcp_servers.values():
            words = (server.command or "", *server.args)
            named = (checkout / word for word in words if is_inside(word) and len(word) < 256)
            yield from filter(Path.is_file, named)
            yield from (checkout / name for name in server.files if is_inside(name))

    def vouched_tools(self) -> Iterator[str]:
        for name, server in self.mcp_servers.items():
            yield from (f"mcp__{name}__{tool}" for tool in server.allow or ())
