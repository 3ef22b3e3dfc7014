"""The result of `gauntlet prove` as comments on a pull request."""

from collections.abc import Iterator

from gauntlet import Project
from gauntlet.discussions import FetchedPullRequest, Remark, post_report
from gauntlet.formatting import code_block, escape_markdown
from gauntlet_proof import wording
from gauntlet_proof.formats import Output
from gauntlet_proof.proof import Proof, Subject


def post(project: Project, fetched: FetchedPullRequest, output: Output) -> str:
    """Return a line on what was posted."""
    proof, sections = output.proof, output.markdown_sections()
    skipped = proof.unchecked or any(each.verdict == "not_checked" for each in proof.functions)
    folded = f"<details><summary>The whole result</summary>\n{sections}\n\n</details>"
    return post_report(
        project,
        fetched,
        name="prove",
        headline=f"Gauntlet's experiments: {wording.headline(proof)}",
        remarks=list(_remarks(proof)),
        notes=folded if sections else "",
        complete=not (proof.could_not_run or proof.failures or skipped),
    )


def _remarks(proof: Proof) -> Iterator[Remark]:
    if proof.failures:
        title = "Tests fail in a clean tree, and did not on the base."
        yield Remark(key="failures", title=title, body=code_block("\n".join(proof.failures)))
    for test in proof.weakened:
        title = f"The old test {test.name} {wording.FATES[test.fate]}."
        body = code_block("\n".join(test.diff), "diff") if test.diff else ""
        yield _about(test, "test", title, body)
    for function in proof.functions:
        title = f"No test fails if the body of {function.name} is removed."
        if function.verdict == "unnoticed":
            yield _about(function, "function", title, "Add a test that checks what it does.")
        elif function.verdict == "noticed":
            yield _about(function, "function", title, closed="A test notices this function now")


def _about(
    subject: Subject, kind: str, title: str, body: str = "", closed: str | None = None
) -> Remark:
    return Remark(
        key=f"{kind} {subject.name}",
        title=escape_markdown(title),
        body=body,
        path=subject.path,
        lines=range(subject.line, subject.line + 1) if subject.line else range(0),
        closed=closed,
    )
