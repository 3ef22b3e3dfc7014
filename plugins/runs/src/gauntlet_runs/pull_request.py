"""`PR.md`: the title and body of a run's pull request."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gauntlet import Run, read_text, write_text
from gauntlet.formatting import escape_markdown
from gauntlet.status import describe_pull_request, pull_request_file


@contextmanager
def write_draft_when_done(run: Run) -> Iterator[None]:
    """The draft is written before the run is marked done, so that every done run has one."""
    yield
    if run.state.stop is None and not run.state.start.parent:
        draft = describe_pull_request(run)
        text = f"# {escape_markdown(draft.title)}\n\n{draft.body}"
        # Through the link to the record, `../PR.md` leads to this copy.
        beside_record, published = run.folder.with_name("PR.md"), pull_request_file(run)
        write_text(beside_record, text)
        if published != beside_record:
            _ignore_in_git(published)
            write_text(published, text)


def _ignore_in_git(file: Path) -> None:
    gitignore, pattern = file.with_name(".gitignore"), f"/{file.name}"
    lines = read_text(gitignore).splitlines() if gitignore.exists() else []
    if pattern not in lines:
        write_text(gitignore, "\n".join([*lines, pattern]) + "\n")
