"""Go, Cargo, Maven and Gradle."""

import tomllib

from gauntlet_project.guess.model import Folder, Tests


def go(folder: Folder) -> Tests | None:
    if not folder.has("go.mod"):
        return None
    command = "go test -json ./..."
    if folder.has("vendor/modules.txt"):
        return Tests(command)
    # Even if it needs no module yet, because a run may add the first.
    return Tests(command, setup="go mod download", lock="go mod tidy")


def cargo(folder: Folder) -> Tests | None:
    if not folder.has("Cargo.toml"):
        return None
    workspace = tomllib.loads(folder.read("Cargo.toml")).get("workspace")
    # Without the flag, a workspace whose root is also a package tests only that package.
    scope = "" if workspace is None or "default-members" in workspace else " --workspace"
    setup = "cargo fetch --locked" if folder.has("Cargo.lock") else "cargo fetch"
    return Tests(
        f"cargo test{scope} --no-fail-fast",
        setup=setup,
        lock="cargo fetch" if folder.has("Cargo.lock") else None,
    )


def jvm(folder: Folder) -> Tests | None:
    if folder.has("pom.xml", "mvnw"):
        maven = "./mvnw" if folder.has("mvnw") else "mvn"
        command = f"{maven} --batch-mode --quiet --fail-at-end test"
        return Tests(command, "**/target/surefire-reports/TEST-*.xml", downloads=True)
    if folder.has("gradlew", "build.gradle*", "settings.gradle*"):
        gradle = "./gradlew" if folder.has("gradlew") else "gradle"
        return Tests(
            f"{gradle} test --continue", "**/build/test-results/*/TEST-*.xml", downloads=True
        )
    return None
