"""The built-in languages and test runners of the experiments."""

import gauntlet


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_languages() -> dict[str, str]:
    return {
        "python": "gauntlet_languages.python:Python",
        "javascript": "gauntlet_languages.javascript:JavaScript",
        "go": "gauntlet_languages.go:Go",
        "rust": "gauntlet_languages.rust:Rust",
        "java": "gauntlet_languages.java:Java",
    }


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_test_runners() -> dict[str, str]:
    names = ("linters", "pytest", "node", "go", "cargo", "jvm")
    return {name: f"gauntlet_languages.runners:{name}" for name in names}
