"""The user's keys, logins and profiles, which no agent's code may read."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gauntlet import state_folder

_KEYS = (
    *(".ssh", ".gnupg", ".pki", ".password-store", ".1password", ".age", ".vault-token"),
    *(".Xauthority", ".local/share/keyrings", ".local/share/kwalletd", "Library/Keychains"),
    *(".local/share/python_keyring", "Library/Group Containers"),
)
_CLOUDS = (
    *(".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".gsutil", ".databrickscfg"),
    *(".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json"),
    *(".fly/config.yml", ".wrangler", ".netlify", ".cloudflared", ".modal.toml", ".kaggle"),
    *(".docker", ".colima", ".lima", ".orbstack", ".cache/huggingface/token"),
    *(".cache/huggingface/stored_tokens", ".pgpass", ".my.cnf", ".mylogin.cnf"),
)
_FORGES = (".git-credentials", ".git-credential-cache", ".netrc", ".pypirc", ".gem/credentials")
_AGENTS = (
    *(".claude", ".claude.json", ".claude.json.backup", ".codex", ".gemini", ".qwen", ".pi"),
    *(".cursor", ".copilot", ".continue", ".aider.conf.yml", ".local/share/opencode"),
)
_BROWSERS = (
    *(".mozilla", ".librewolf", ".thunderbird", ".var/app", "snap/firefox", "snap/chromium"),
    *("Library/Safari", "Library/Cookies", "Library/Containers", "Library/Mail"),
)
_HISTORIES = (
    *(".bash_history", ".zsh_history", ".python_history", ".node_repl_history"),
    *(".psql_history", ".mysql_history", ".local/share/fish/fish_history", ".env"),
)
# These are in ~/.config, and on macOS in ~/Library/Application Support.
_PROGRAMS = (
    *("gcloud", "doctl", "hcloud", "rclone", "heroku", "netlify", "com.vercel.cli", ".wrangler"),
    *("configstore", "containers/auth.json", "sops", "op", "1Password", "Bitwarden"),
    *("gh", "hub", "glab-cli", "tea", "git/credentials", "github-copilot"),
    *("claude", "Claude", "anthropic", "openai", "goose", "Code", "Cursor", "Slack", "discord"),
    *("google-chrome", "google-chrome-beta", "Google/Chrome", "chromium", "Chromium", "mozilla"),
    *("Firefox", "BraveSoftware", "microsoft-edge", "Microsoft Edge", "vivaldi", "opera", "Arc"),
)
# Variables that move one of the above.
LOCATIONS = (
    *("GNUPGHOME", "PASSWORD_STORE_DIR", "XAUTHORITY", "KUBECONFIG", "AWS_CONFIG_FILE"),
    *("AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_HOST"),
    *("GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "NETRC", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),
)
_SYSTEM = ("/var/run/docker.sock", "/run/podman", "/run/secrets")
_NOT_SECRET = (".example", ".sample", ".template", ".dist")
# A package, such as apps/web, may have `.env` files of its own. A deeper search would be slow.
_PACKAGE_DEPTH = 2
_NO_PACKAGE = re.compile(r"\.|node_modules$")


def private_paths(checkout: Path, secret_variables: Iterable[str]) -> list[Path]:
    """Return those that exist. A secret variable may name a file, such as an agent's socket."""
    home = Path.home()
    folders = {home / ".config", config_home(), home / "Library" / "Application Support"}
    candidates = [
        *(home / name for name in (*_KEYS, *_CLOUDS, *_FORGES, *_AGENTS, *_BROWSERS, *_HISTORIES)),
        *(folder / name for folder in sorted(folders) for name in _PROGRAMS),
        *map(Path, _SYSTEM),
        *paths_in(LOCATIONS),
        *(path for path in paths_in(secret_variables) if not os.path.isdir(path)),  # noqa: PTH112
        *_env_files(checkout, _PACKAGE_DEPTH),
        # It has the console's token, and the trees of other eval trials.
        state_folder(),
    ]
    found = (path for path in dict.fromkeys(candidates) if os.access(path, os.F_OK))
    return [path for path in found if not home.is_relative_to(path)]


def paths_in(variables: Iterable[str]) -> list[Path]:
    """Return the absolute paths that these variables of the user's hold."""
    values = (os.environ.get(name, "").removeprefix("unix://") for name in variables)
    parts = (part for value in values for part in value.split(os.pathsep))
    return [
        Path(part) for part in parts if part.startswith("/") and not part.startswith("/dev/null")
    ]


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _env_files(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name.startswith(".env") and not name.endswith(_NOT_SECRET) and entry.is_file():
                yield Path(entry)
            elif depth and entry.is_dir(follow_symlinks=False) and not _NO_PACKAGE.match(name):
                yield from _env_files(Path(entry), depth - 1)
