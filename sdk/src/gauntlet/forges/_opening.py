"""Finding a repository's forge, and the token for it."""

import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

import attrs

from gauntlet import Config, GauntletError, Git, suggest
from gauntlet.forges._forge import Forge

_HOST = r"(?P<host>\[[^]]+]|[^:/@]+)"
_URL = re.compile(rf"(?P<scheme>[\w+]+)://(?:[^/]*@)?{_HOST}(?P<port>:\d+)?/(?P<path>.+)")
# As in git@github.com:owner/name.git
_SCP_STYLE = re.compile(rf"(?:[^/]*@)?{_HOST}:(?!//)(?P<path>.+)")
_REMEDY = "set `forge: {kind, url}` in .gauntlet/config.yaml"


@attrs.frozen(kw_only=True)
class _Remote:
    """`server` is the web address of the `host`, without any login."""

    host: str
    server: str
    path: str
    is_web: bool = False


def open_forge(config: Config, remote: str | None = None) -> Forge:
    """Return the forge of a git `remote`, by default the config's `forge.remote`. Nothing is sent.

    Raises `GauntletError`, with a remedy, if the forge or its token is not known.
    """
    settings = config.values.get("forge")
    if settings is None:
        raise GauntletError("no plugin reaches a forge; install or enable `forge`")
    kinds: Mapping[str, type[Forge]] = config.plugins.registry("gauntlet_forges")
    known = {host: name for name, kind in kinds.items() for host in kind.hosts}
    found = _read_remote(Git(config.root), remote or settings["remote"])
    # Such as ssh.github.com, or github.com-work in an SSH config for a second account.
    host = re.sub(r"^(ssh|altssh|www)\.|[-_]\w+$", "", found.host)
    url = (settings["url"] or (f"https://{host}" if host in known else found.server)).rstrip("/")
    server, _, prefix = url.partition("://")[2].partition("/")
    name = settings["kind"] or known.get(server)
    if name is None:
        raise GauntletError(f"it is not known what kind of forge {server} is; {_REMEDY}")
    if name not in kinds:
        raise GauntletError(f"no plugin has the forge {name!r}; {suggest(name, kinds)}")
    # A server may live under a path of its own, which its web addresses then start with.
    repository = found.path.removeprefix(f"{prefix}/") if found.is_web else found.path
    token = _token(kinds[name], url, settings["token_env"])
    return kinds[name](url=url, repository=repository, token=token)


def _read_remote(git: Git, name: str) -> _Remote:
    addresses = git.query("config", "--get-all", f"remote.{name}.url")
    if not addresses:
        raise GauntletError(f"there is no remote called {name}; add it, or set forge.remote")
    remote = _parse(addresses.splitlines()[0])
    # `insteadOf` may expand a short name. A full one it only leads to a mirror, or over SSH.
    if remote is None or "." not in remote.host:
        remote = _parse(git("remote", "get-url", "--", name))
    if remote is None:
        raise GauntletError(f"the remote {name} is on no server; set forge.remote to one that is")
    return remote


def _parse(address: str) -> _Remote | None:
    found = _URL.fullmatch(address) or _SCP_STYLE.fullmatch(address)
    if found is None:
        return None
    host, path = found["host"].lower(), unquote(found["path"]).strip("/").removesuffix(".git")
    scheme = found.groupdict().get("scheme")
    if scheme in ("http", "https"):
        server = f"{scheme}://{host}{found['port'] or ''}"
        return _Remote(host=host, server=server, path=path, is_web=True)
    return _Remote(host=host, server=f"https://{host}", path=path)


def _token(kind: type[Forge], url: str, variable: str | None) -> str:
    names = [variable] if variable else kind.token_variables_for(url)
    for name in names:
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch("[!-~]+", token):
                raise GauntletError(f"{name} holds more than a token; export the token alone")
            return token
    if not variable and (login := (kind.login(url) or "").strip()):
        return login
    remedy = f"export {' or '.join(names)}"
    if kind.login_command and not variable:
        remedy += f", or run `{kind.login_command}`"
    raise GauntletError(f"there is no token for {url}; {remedy}")
