"""Who a commit is by."""

import attrs


@attrs.frozen(kw_only=True)
class Identity:
    """The name and email address of a commit's author."""

    name: str
    email: str

    def as_env(self, role: str) -> dict[str, str]:
        return {f"GIT_{role}_NAME": self.name, f"GIT_{role}_EMAIL": self.email}


ENGINE = Identity(name="Gauntlet Engine", email="engine@gauntlet.local")
