"""`.gauntlet/config.yaml`: the kernel's keys, each plugin's keys, and the agent profiles."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar, cast

import attrs
from attrs.validators import deep_iterable, ge, gt, le

from gauntlet._contracts import hookspecs
from gauntlet._contracts.data import DataError, unstructure
from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.identity import Identity
from gauntlet._contracts.text import display_path, is_inside, suggest
from gauntlet._project.plugin_checks import blaming_plugin
from gauntlet._project.plugins import Plugins, config_keys
from gauntlet._project.yaml import YamlNode
from gauntlet._record.redaction import RedactionSettings, Redactor
from gauntlet._workspace.paths import CONFIG_FILE

if TYPE_CHECKING:
    from gauntlet._contracts.adapter import Adapter
    from gauntlet._workspace.sandbox import Sandbox

T = TypeVar("T")

_WITHOUT_A_FILE = "{base_branch: current, run_root: .gauntlet/runs, asset_root: .gauntlet}"


def _validate_relative_path(_: object, field: "attrs.Attribute[Any]", path: str) -> None:
    if not is_inside(path) or Path(path).parts[:1] == (".git",):
        problem = f"{path!r} must be a relative path inside the repository, with no '..'"
        raise DataError(problem, (field.name,))


@attrs.frozen(kw_only=True)
class WorktreeSettings:
    mode: Literal["dedicated", "same_tree"] = "dedicated"
    copy: list[str] = attrs.field(factory=list, validator=deep_iterable(_validate_relative_path))
    hooks: bool = True
    python_path: list[str] | None = None
    setup: str | None = None
    lock: str | None = None
    stage_setup: bool = False
    setup_inputs: list[str] | None = None
    setup_timeout_s: float = attrs.field(default=1800, validator=gt(0))
    git_timeout_s: float = attrs.field(default=1800, validator=gt(0))
    signing_timeout_s: float = attrs.field(default=60, validator=gt(0))


@attrs.frozen(kw_only=True)
class JudgeSettings:
    timeout_s: float = attrs.field(default=30, validator=gt(0))
    required: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class CoreSettings:
    """The kernel's own keys of the config, which `Config.core` holds."""

    ignored_keys: ClassVar[Mapping[str, str]] = {
        "stream_step_output": "output is always streamed",
    }

    base_branch: str = "main"
    branch_prefix: str = "gauntlet/"
    run_root: str = attrs.field(default="runs", validator=_validate_relative_path)
    asset_root: str = attrs.field(default=".", validator=_validate_relative_path)
    executor: str = "host"
    disabled_plugins: list[str] = attrs.Factory(list)
    worktree: WorktreeSettings = WorktreeSettings()
    agents: dict[str, dict[str, Any]] = attrs.Factory(dict)
    identities: dict[str, Identity] = attrs.Factory(dict)
    redaction: RedactionSettings = attrs.Factory(RedactionSettings)
    judge: JudgeSettings = JudgeSettings()
    suspend_credit_cap_s: float = attrs.field(default=43200, validator=ge(0))
    dependency_retry_attempts: int = attrs.field(default=3, validator=ge(0))
    dependency_retry_base_s: float = attrs.field(default=2, validator=[ge(0), le(86400)])
    dependency_retry_max_delay_s: float = attrs.field(default=30, validator=[ge(0), le(86400)])


class Config:
    """A project's validated configuration, from the file `path` in the checkout `root`.

    `core` has the kernel's keys. `notices` lists the keys that were accepted but have no effect.
    """

    def __init__(self, root: Path, plugins: Plugins, defaults: Mapping[str, Any]) -> None:
        self.root: Path = root
        self.path: Path = root / CONFIG_FILE
        self.notices: list[str] = []
        self.plugins = plugins
        if self.path.exists():
            node = YamlNode.load(self.path)
        elif misnamed := next(self.path.parent.glob("[cC]onfig.y*ml"), None):
            raise GauntletError(f"{display_path(misnamed)} is not read; rename it to config.yaml")
        else:
            node = YamlNode.parse(_WITHOUT_A_FILE, display_path(self.path))
        self._node = node if node.value is not None else attrs.evolve(node, value={})
        if defaults:
            self._node = attrs.evolve(node, value=_over(defaults, self._node.read(dict[str, Any])))
        self._read: dict[type, object] = {}
        self._read_settings()
        self.core: CoreSettings = self.get(CoreSettings)
        for name in (name for name in sorted(plugins.disabled) if name not in plugins.names):
            notice = f"no plugin {name!r} is installed; {suggest(name, plugins.names)}"
            self.notices.append(self._node["disabled_plugins"].describe(notice))
        if self.core.worktree.mode != "dedicated":
            notice = "has no effect: every run has a worktree of its own"
            self.notices.append(self._node["worktree"]["mode"].describe(notice))

    def get(self, settings: type[T]) -> T:
        """Return the values of a `settings` class that a plugin gave to `gauntlet_settings`."""
        if settings not in self._read:
            # The file has none of its keys.
            self._read[settings] = self._node.only(()).read(settings)
        return cast("T", self._read[settings])

    @cached_property
    def _sections(self) -> list[object]:
        classes = [CoreSettings, *self.plugins.settings()]
        _owners(classes)
        return [self.get(cls) for cls in classes]

    @cached_property
    def values(self) -> dict[str, Any]:
        """Every key as plain data, with its default where the file has none."""
        return {
            key: value
            for settings in self._sections
            for key, value in unstructure(settings).items()
        }

    def sets(self, key: str) -> bool:
        """Return whether the file itself gives a value for a top-level `key`."""
        return self._node[key].value is not None

    def redactor(self) -> Redactor:
        """It also hides the value of each key whose field has `metadata={"secret": True}`."""
        names = [*self.core.redaction.extra_env_vars, *self.private_variables]
        settings = attrs.evolve(self.core.redaction, extra_env_vars=names)
        return Redactor(settings, list(_secrets_in(self._sections)))

    def is_secret(self, name: str, value: str) -> bool:
        """Return whether logs would hide the `value` of the environment variable `name`."""
        return self._secrets.is_secret(name, value)

    @cached_property
    def _secrets(self) -> Redactor:
        return self.redactor()

    @cached_property
    def private_variables(self) -> frozenset[str]:
        """The names of the environment variables that hold the plugins' own secrets."""
        declared = self.plugins.call(hookspecs.gauntlet_private_variables, config=self)
        return frozenset(name for names in declared for name in names)

    @cached_property
    def profiles(self) -> dict[str, "Adapter"]:
        """The agent profiles whose adapter is installed, by name."""
        adapters, profiles = self.plugins.adapters(), {}
        for name, options in self.core.agents.items():
            node = self._node["agents"][name]
            if not isinstance(options.get("adapter"), str):
                raise node.error(f"needs the key 'adapter'; {suggest('', adapters)}")
            if options["adapter"] in adapters:
                profiles[name] = node.read(adapters[options["adapter"]], self.notices.append)
            else:
                self.notices.append(self._uninstalled(name))
        return profiles

    @cached_property
    def sandbox(self) -> "Sandbox":
        """What starts a run's commands. Raises `GauntletError` if no plugin has the `executor`."""
        from gauntlet._workspace.executor import HostExecutor
        from gauntlet._workspace.sandbox import Sandbox

        name, executors = self.core.executor, self.plugins.offers(hookspecs.gauntlet_executors)
        if name in executors:
            with blaming_plugin(executors.providers[name]):
                executor = executors[name](self)
        elif name == "host":
            executor = HostExecutor()
        else:
            problem = f"no plugin has the executor {name!r}; {suggest(name, ['host', *executors])}"
            raise GauntletError(f"{display_path(self.path)}: {problem}")
        offered = self.plugins.first(hookspecs.gauntlet_sandbox, config=self, executor=executor)
        return offered or Sandbox(executor, name)

    def check_path(self, path: str) -> None:
        """Raise if a dotted path names no key. Below a mapping such as `agents`, any will do."""
        sections: list[Any] = list(self._sections)
        for key in path.split("."):
            known = {f.name: getattr(s, f.name) for s in sections for f in attrs.fields(type(s))}
            if key not in known:
                raise GauntletError(f"no config key {key!r}; {suggest(key, known)}")
            if isinstance(known[key], dict):
                return
            sections = [known[key]] if attrs.has(type(known[key])) else []

    def profile(self, name: str) -> "Adapter":
        """Return the agent profile with this `name`. Raises `GauntletError` if there is none."""
        if name in self.profiles:
            return self.profiles[name]
        if name in self.core.agents:
            raise GauntletError(self._uninstalled(name))
        remedy = suggest(name, self.core.agents) if self.path.exists() else "run `gauntlet init`"
        raise GauntletError(f"{display_path(self.path)} has no agent profile {name!r}; {remedy}")

    def with_fallbacks(self, name: str) -> dict[str, "Adapter"]:
        """Return the profile with this `name`, its fallback, that one's and so on, by name."""
        chain = {name: (profile := self.profile(name))}
        while profile.fallback is not None and profile.fallback not in chain:
            with self._node["agents"][name]["fallback"].blaming():
                name, other = profile.fallback, self.profile(profile.fallback)
                if other.scripted and not profile.scripted:
                    raise GauntletError(f"{name!r} is scripted, and cannot stand in for a model")
            chain[name] = profile = other
        return chain

    def describe_profile(self, name: str, problem: object) -> str:
        """Return `problem` after the file and line of the profile with this `name`."""
        return self._node["agents"][name].describe(str(problem))

    def identity(self, profile: str) -> Identity:
        """Return the author of a profile's commits."""
        default = Identity(name=f"Gauntlet {profile}", email=f"{profile}@gauntlet.local")
        identity = self.core.identities.get(profile, default)
        if profile in self.profiles and self.profiles[profile].scripted:
            return attrs.evolve(identity, name=f"{identity.name} (scripted)")
        return identity

    def commit_message(self, message: str) -> str:
        """Return a message of the form `LABEL: Summary` in the style that the project wants."""
        hook = hookspecs.gauntlet_commit_message
        return self.plugins.first(hook, message=message, config=self) or message

    def _uninstalled(self, profile: str) -> str:
        node = self._node["agents"][profile]["adapter"]
        remedy = suggest(node.value, self.plugins.adapters())
        return node.describe(f"no installed plugin has the adapter {node.value!r}; {remedy}")

    def _read_settings(self) -> None:
        """Read the sections of which the file has a key. The others are all defaults."""
        given = self._node.read(dict[str, Any])
        classes = [CoreSettings, *self.plugins.settings(given)]
        known = {key for cls in classes for key in config_keys(cls)}
        if not known.issuperset(given):
            # The index of plugins may be out of date.
            self.plugins.load_all()
            classes = [CoreSettings, *self.plugins.settings()]
            known = {key for cls in classes for key in config_keys(cls)}
        for key in (key for key in given if key not in known):
            # It may belong to a plugin that was not loaded.
            if not self.plugins.disabled and not self.plugins.problems:
                raise self._node[key].error(f"unknown key; {suggest(key, _owners(classes))}")
            self.notices.append(self._node[key].describe("has no effect: no enabled plugin has it"))
        owners = _owners(classes)
        for cls in classes:
            # A key that one plugin ignores may be another plugin's own.
            keys = [key for key in config_keys(cls) if owners.get(key, cls) is cls]
            self._read[cls] = self._node.only(keys).read(cls, self.notices.append)


def _over(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` keys, with `defaults` for those that they lack, there or one level down."""
    merged = dict(given)
    for key, default in defaults.items():
        if given.get(key) is None:
            merged[key] = default
        elif isinstance(default, Mapping) and isinstance(given[key], Mapping):
            merged[key] = {**default, **given[key]}
    return merged


def _owners(classes: list[type]) -> dict[str, type]:
    """Return the class that defines each key. Raises `GauntletError` if two define one."""
    owners: dict[str, type] = {}
    for cls in classes:
        for key in attrs.fields_dict(cls):
            if (first := owners.setdefault(key, cls)) is not cls:
                raise GauntletError(
                    f"{first.__module__} and {cls.__module__} both define the config key "
                    f"{key!r}; uninstall one, or list it in the config's disabled_plugins"
                )
    return owners


def _secrets_in(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(item)
    elif attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            held = getattr(value, field.name)
            if field.metadata.get("secret") and held and isinstance(held, str):
                yield held, field.name
            yield from _secrets_in(held)
