"""Testing a repository whose config does not say how."""

from gauntlet import GauntletError, Project


def with_test_command(project: Project) -> Project:
    """Return `project`, with guesses for how to set up and test it if it has no `test_command`.

    The guesses are those of `gauntlet_test_guessers`. Raises `GauntletError` if there is none.
    """
    if project.config.sets("test_command"):
        return project
    for guesser in project.plugins.registry("gauntlet_test_guessers").values():
        if keys := guesser(project.root):
            return project.with_defaults(keys)
    raise GauntletError(
        "no build file says how to run the tests; set test_command in .gauntlet/config.yaml"
    )
