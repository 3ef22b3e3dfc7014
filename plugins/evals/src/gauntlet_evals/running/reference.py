"""A case's reference implementation: a file or a folder of the repository, or the text itself."""

import re
from collections.abc import Iterator
from contextlib import suppress

import attrs

from gauntlet import GauntletError, Project, fenced
from gauntlet_evals.case import CASES, CaseFile, case_names, load_case
from gauntlet_evals.files import Files, read_files, text_file
from gauntlet_evals.hidden_tests import listed_tests

_LIKE_A_PATH = re.compile(r"[\w .-]+(/[\w .-]+)*(/|\.\w{1,5})")


@attrs.frozen
class Reference:
    """A reference solution. `path` is its path in the repository, if it is in there."""

    files: Files
    path: str | None = None

    @property
    def text(self) -> str | None:
        sections = []
        for name, file in self.files.items():
            text = "(binary)" if b"\0" in file.content else file.content.decode(errors="replace")
            sections.append(fenced(name, text))
        return "\n\n".join(sections) or None


def load_reference(project: Project, file: CaseFile) -> Reference:
    reference = _find(project, file)
    limit = project.config.values["rubric"]["part_chars"]
    if file.case.needs_model and len(reference.text or "") > limit:
        raise file.node["reference"].error(
            f"is over {limit:,} characters; keep what the judge needs, or raise rubric.part_chars"
        )
    for index, criterion in enumerate(file.case.criteria):
        listing = reference.files.get(criterion.must_pass or "")
        if criterion.must_pass is not None and not (listing and listed_tests(listing.content)):
            raise file.node["criteria"][index]["must_pass"].error(
                "must name a file in the case's `reference` folder, with a test on each line"
            )
    return reference


def reference_paths(project: Project) -> Iterator[str]:
    """The references and patches of all cases, since one case's solution may reveal another's."""
    for name in case_names(project):
        with suppress(GauntletError):
            file = load_case(project, name)
            yield from filter(None, [_find(project, file).path])
            if review := file.case.review:
                patches = filter(
                    None, (review.base, review.change, review.bug.fix if review.bug else None)
                )
                for path in ((project.root / each).resolve() for each in patches):
                    if path.is_file() and path.is_relative_to(project.root):
                        yield path.relative_to(project.root).as_posix()


def _find(project: Project, file: CaseFile) -> Reference:
    given, root = file.case.reference, project.root
    if given is None:
        return Reference({})
    could_be_a_path = given.isprintable() and len(given.encode()) < 256
    for path in ((root / folder / given).resolve() for folder in (".", CASES) if could_be_a_path):
        if root.is_relative_to(path):
            raise file.node["reference"].error("is the whole repository; name a file or a folder")
        if path.exists():
            files = read_files(path if path.is_dir() else path.parent, [path])
            inside = path.is_relative_to(root)
            return Reference(files, path.relative_to(root).as_posix() if inside else None)
    if len(given.split()) <= 1 or _LIKE_A_PATH.fullmatch(given):
        raise file.node["reference"].error(
            "names no file or folder; give a path from the repository root"
        )
    return Reference({"reference.txt": text_file(given)})
