"""Any other Markdown, such as a plan from Claude Code's plan mode. It is kept whole."""

from pathlib import Path

from gauntlet import GauntletError, display_path, read_text
from gauntlet.plans import OutsidePlan
from gauntlet_plan_formats.checklist import Checklist

_SUFFIXES = (".md", ".markdown", ".txt")


def markdown_file(path: Path) -> Path | None:
    """Return `path` if it is a Markdown file, or the only one in the folder `path`."""
    candidates = path.glob("*") if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix.lower() in _SUFFIXES and file.is_file()]
    is_readme = path.is_dir() and any(file.stem.lower() == "readme" for file in files)
    return files[0] if len(files) == 1 and not is_readme else None


def read(path: Path) -> OutsidePlan | None:
    file = markdown_file(path)
    if file is None:
        return None
    text, checklist = read_text(file), Checklist.load(file)
    if checklist.tasks and not any(task.is_open for task in checklist.tasks):
        raise GauntletError(
            f"{display_path(file)}: nothing is left to do, as every box is ticked; untick one, or "
            "add one for the work that remains"
        )
    return OutsidePlan(title=checklist.title or file.stem, sources=[file], prd=text, notes=text)
