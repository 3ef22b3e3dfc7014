"""The logins to private package registries, which only set-up is given."""

import netrc
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gauntlet import Policy
from gauntlet_sandbox.private_paths import config_home, paths_in

_VARIABLE = re.compile(
    r"(NPM|YARN|PNPM|BUN|COREPACK|PIP|UV|POETRY|PDM|PIPENV|CONDA|CARGO_REGISTRIES|MAVEN|BUNDLE"
    r"|NUGET|COMPOSER|CODEARTIFACT|ARTIFACTORY|NEXUS)_\w+|NODE_AUTH_TOKEN|GO(PROXY|AUTH|SUMDB)",
    re.IGNORECASE,
)
_FOR_PUBLISHING = re.compile("PUBLISH|PYPI_TOKEN|GPG")
_LOGIN = re.compile(r"(?i)_auth|token|password|://[^/\s]+@")
_REFERENCE = re.compile(r"\$\{(?:env\.)?(\w+)")
_FORGE = re.compile(r"(?!.*\bpkg\.)(.*\.)?(github|gitlab|bitbucket|codeberg|heroku)\.\w+|default")
_IN_CONFIG_FOLDER = (
    *("pip/pip.conf", "uv/uv.toml", "pypoetry/auth.toml", "pnpm/rc", "pnpm/auth.ini"),
    *("composer/auth.json", "go/env"),
)
_SETTINGS_VARIABLES = (
    *("NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"),
    "GOENV",
)


def is_registry_variable(name: str) -> bool:
    return bool(_VARIABLE.fullmatch(name)) and not _FOR_PUBLISHING.search(name)


def referenced_variables(checkout: Path) -> set[str]:
    """Return the variables that the user's registry settings use, and not an agent's copies."""
    files = [*_settings_files(checkout), Path.home() / ".m2" / "settings.xml"]
    return {name for file in files for name in _REFERENCE.findall(settings_text(file))}


def registry_login_files(checkout: Path) -> list[Path]:
    return [file for file in _settings_files(checkout) if _LOGIN.search(settings_text(file))]


@contextmanager
def netrc_for_registries(policy: Policy) -> Iterator[Path | None]:
    """If the user's `.netrc` is hidden, give a copy of it that has no login to a forge."""
    source = tool_home("NETRC", ".netrc")
    hosts = {}
    if source in policy.hidden:
        with suppress(OSError, netrc.NetrcParseError):
            hosts = netrc.netrc(source).hosts
    lines = [
        f"machine {host} login {_token(login)} password {_token(password or '')}\n"
        for host, (login, _, password) in hosts.items()
        if not _FORGE.fullmatch(host)
    ]
    if not lines:
        yield None
        return
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="gauntlet-netrc-") as file:
        file.writelines(lines)
        file.flush()
        yield Path(file.name)


def tool_home(variable: str, default: str) -> Path:
    """Return where `variable` puts a tool's files, or else `default` in the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default)


def settings_text(file: Path) -> str:
    return file.read_text(errors="replace") if os.access(file, os.R_OK) and file.is_file() else ""


def _token(text: str) -> str:
    if re.fullmatch(r'[^\s"\\]+', text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _settings_files(checkout: Path) -> list[Path]:
    home = Path.home()
    configs = (config_home(), home / "Library" / "Application Support")
    cargo = tool_home("CARGO_HOME", ".cargo")
    node = (".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml")
    return [
        *(folder / name for folder in (home, checkout) for name in node),
        *(home / name for name in (".pip/pip.conf", ".condarc", ".bundle/config")),
        home / ".local" / "share" / "uv" / "credentials" / "credentials.toml",
        *(folder / name for folder in configs for name in _IN_CONFIG_FOLDER),
        *paths_in(_SETTINGS_VARIABLES),
        *(cargo / name for name in ("credentials", "credentials.toml")),
    ]
