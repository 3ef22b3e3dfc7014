"""The profile keys that give an agent CLI skills and MCP servers."""

import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from gauntlet import DataError, GauntletError, fenced, is_inside, read_text

_FRONT_MATTER = re.compile(r"\s*---\n(.*?)\n---", re.DOTALL)
_SKILLS = (
    "You also have the skills below. Each is a file of instructions for one kind of work. When "
    "the task names a skill or fits its description, read its SKILL.md before you start, and "
    "follow it. Paths in a skill are relative to its own folder."
)


@attrs.frozen(kw_only=True)
class McpServer:
    """One entry of a profile's `mcp_servers`: a local program or a remote server.

    Attributes:
        command: The program to start, with `args` and the extra variables in `env`.
        url: The address of a remote server.
        token_env: The environment variable that holds the bearer token for `url`.
        allow: Globs for tools that are allowed without asking a model. Policy rules still apply.
        files: Paths in the checkout that the server needs, besides those in its command.

    Raises:
        ValueError: Both or neither of `command` and `url` are set.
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
        """Return the command that starts the server in `checkout`.

        Servers run outside the sandbox, so they must run from files that agents cannot edit.
        """
        start = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(checkout)]
        return [*start, self.command or "", *self.args]


@attrs.frozen(kw_only=True, slots=False)
class SkillsAndServers:
    """Mixin that adds the profile keys `skills` and `mcp_servers`. List it as the first base class.

    Attributes:
        skills: Folders that contain a SKILL.md, relative to the checkout.
        mcp_servers: The MCP servers, by name.
    """

    skills: list[str] = attrs.field(factory=list)
    mcp_servers: dict[str, McpServer] = attrs.field(factory=dict)

    @skills.validator
    def _check_skills(self, _: object, skills: list[str]) -> None:
        for index, folder in enumerate(skills):
            if not is_inside(folder) or not Path(folder).name:
                problem = f"{folder!r} must be a folder in the repository, named from its top"
                raise DataError(problem, ("skills", index))
            if Path(folder).name in (Path(earlier).name for earlier in skills[:index]):
                raise DataError("an earlier skill has this name; rename one", ("skills", index))

    @mcp_servers.validator
    def _check_server_names(self, _: object, servers: dict[str, McpServer]) -> None:
        for name in servers:
            if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
                problem = "name it with letters and digits, joined by single '-' or '_'"
                raise DataError(problem, ("mcp_servers", name))

    def skill_folders(self, checkout: Path) -> list[Path]:
        """Return the folder of each skill in `checkout`.

        Raises:
            GauntletError: A folder has no SKILL.md.
        """
        for folder in self.skills:
            if not (checkout / folder / "SKILL.md").is_file():
                raise GauntletError(f"there is no {folder}/SKILL.md; name a folder that has one")
        return [checkout / folder for folder in self.skills]

    def skills_prompt(self, checkout: Path) -> str:
        """Return text that lists the skills, for a CLI that cannot load them, or "" for none.

        Raises:
            GauntletError: A skill has no SKILL.md.
        """
        skills = self.skill_folders(checkout)
        return "\n\n".join([_SKILLS, *map(_listing, skills)]) if skills else ""

    def files(self, checkout: Path) -> Iterator[Path]:
        """Yield the paths in `checkout` that the skills and servers need.

        Raises:
            GauntletError: A skill has no SKILL.md.
        """
        yield from self.skill_folders(checkout)
        for server in self.mcp_servers.values():
            words = (server.command or "", *server.args)
            named = (checkout / word for word in words if is_inside(word) and len(word) < 256)
            yield from filter(Path.is_file, named)
            yield from (checkout / name for name in server.files if is_inside(name))

    def named_variables(self) -> list[str]:
        """Return the `token_env` of each server that has one."""
        return [server.token_env for server in self.mcp_servers.values() if server.token_env]

    def vouched_tools(self) -> Iterator[str]:
        """Yield a glob, `mcp__SERVER__TOOL`, for each entry of each server's `allow`."""
        for name, server in self.mcp_servers.items():
            yield from (f"mcp__{name}__{tool}" for tool in server.allow or ())


def _listing(folder: Path) -> str:
    front = _FRONT_MATTER.match(read_text(folder / "SKILL.md"))
    return fenced(folder.name, f"file: {folder / 'SKILL.md'}\n{front[1] if front else ''}")
