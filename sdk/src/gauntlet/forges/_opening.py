"""Finding a repository's forge, and the token for it."""

import os
import re
from urllib.parse import urlsplit

from gauntlet import Config, GauntletError, Git, suggest
from gauntlet.forges._forge import Forge

# As in git@github.com:owner/name.git
_SCP_STYLE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")
_REMEDY = "set `forge: {kind, url}` in .gauntlet/config.yaml"


def open_forge(config: Config, remote: str | None = None) -> Forge:
    """Return the forge of a git `remote`, by default the config's `forge.remote`. Nothing is sent.

    Raises `GauntletError`, with a remedy, if the forge or its token is not known.
    """
    settings = config.values.get("forge")
    if settings is None:
        raise GauntletError("no plugin reaches a forge; install or enable `forge`")
    remote = remote or settings["remote"]
    address = Git(config.root).query("config", f"remote.{remote}.url")
    if address is None:
        raise GauntletError(f"there is no remote called {remote}; add it, or set forge.remote")
    server, path = _split(address)
    url = (settings["url"] or server).rstrip("/")
    if not url:
        raise GauntletError(f"the remote {remote} is on no server; {_REMEDY}")
    kind = _kind(config, settings["kind"], urlsplit(url).hostname or "")
    # A server may live under a path of its own, which its web addresses then start with.
    repository = path.removeprefix(urlsplit(url).path.strip("/") + "/")
    return kind(url=url, repository=repository, token=_token(kind, url, settings["token_env"]))


def _split(address: str) -> tuple[str, str]:
    """Return the web address of a remote's server, without any login, and the path on it."""
    if found := _SCP_STYLE.fullmatch(address):
        server, path = f"https://{found['host']}", found["path"]
    else:
        parts = urlsplit(address)
        server, path = f"https://{parts.hostname}" if parts.hostname else "", parts.path
        if parts.scheme in ("http", "https"):
            server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return server, path.strip("/").removesuffix(".git")


def _kind(config: Config, name: str | None, host: str) -> type[Forge]:
    kinds: dict[str, type[Forge]] = dict(config.plugins.registry("gauntlet_forges"))
    name = name or next((each for each in kinds if host in kinds[each].hosts), None)
    if name is None:
        raise GauntletError(f"it is not known what kind of forge {host} is; {_REMEDY}")
    if name not in kinds:
        raise GauntletError(f"no plugin has the forge {name!r}; {suggest(name, kinds)}")
    return kinds[name]


def _token(kind: type[Forge], url: str, variable: str | None) -> str:
    names = [variable] if variable else kind.token_variables_for(url)
    token = next(filter(None, map(os.environ.get, names)), None)
    if token := token or (None if variable else kind.login(url)):
        return token.strip()
    raise GauntletError(f"there is no token for {url}; export {' or '.join(names)}")
