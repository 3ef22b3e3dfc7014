"""Checking that a PRD has been written before a run starts."""

import re

from gauntlet import GauntletError, Project, display_path, read_text, write_text

_STUB_ASSET = "prd-stub.md"
_MARKER = re.compile(r"^[ \t]*<!--\s*GAUNTLET-PRD-STUB", re.MULTILINE | re.IGNORECASE)


def require_written_prd(project: Project, slug: str) -> None:
    path = project.slug_folder(slug) / "prd.md"
    if not path.is_file():
        misnamed = [other for other in path.parent.glob("*") if other.name.lower() == path.name]
        remedy = f"rename {misnamed[0].name}" if misnamed else "write it"
        if not misnamed and "new" in project.plugins.commands():
            remedy = f"run `gauntlet new {slug}`"
        raise GauntletError(f"there is no {display_path(path)}; {remedy}")
    text = read_text(path)
    if marker := _MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise GauntletError(
            f"{display_path(path)}:{line}: this is still the stub; write the PRD, and delete "
            "the GAUNTLET-PRD-STUB comment"
        )
    if not _content_lines(text) - _content_lines(_stub(project)):
        raise GauntletError(f"{display_path(path)}: adds nothing to the stub; write the PRD")


def save_as_prd(project: Project, slug: str, message: str, *, flag: str = "-m") -> None:
    path, text = project.slug_folder(slug) / "prd.md", message.strip() + "\n"
    if not message.strip():
        raise GauntletError("the message is empty; say what is to be done")
    if path.exists() and read_text(path) not in (text, _stub(project)):
        raise GauntletError(
            f"{display_path(path)} exists; leave out {flag}, or choose another slug"
        )
    write_text(path, text)


def _stub(project: Project) -> str:
    return project.assets.read(_STUB_ASSET) if _STUB_ASSET in project.assets.names(".") else ""


def _content_lines(markdown: str) -> set[str]:
    """Return the lines that are not blank, a heading or in a comment."""
    first, *commented = markdown.split("<!--")
    visible = first + "".join(part.partition("-->")[2] for part in commented)
    lines = (line.strip() for line in visible.splitlines())
    return {line for line in lines if line and not line.startswith("#")}
