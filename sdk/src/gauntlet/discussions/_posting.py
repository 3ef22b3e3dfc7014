"""Posting a report on a pull request: one summary, and one comment for each finding.

The comments' markers are all the memory there is, so a new clone in CI updates them too.
"""

from collections.abc import Iterator, Mapping, Sequence

from gauntlet import GauntletError, Git, Project
from gauntlet.discussions._fetching import FetchedPullRequest
from gauntlet.discussions._remarks import CLOSED, Anchors, Posted, Remark, pair_up, short_hash
from gauntlet.forges import Comment, LineComment, Thread, inert, marked, marker_of, write_once
from gauntlet.formatting import escape_markdown, plural

_MOST_LINE_COMMENTS = 30
# GitHub takes 65,536, and making the text inert adds a few.
_MOST_CHARACTERS = 50_000
_GONE = "No longer reported"


def post_report(
    project: Project,
    fetched: FetchedPullRequest,
    *,
    name: str,
    headline: str,
    remarks: Sequence[Remark],
    notes: str = "",
    label: str = "",
    complete: bool = True,
) -> str:
    """Leave or update the comments of the command `name`, and return a line on what was done.

    The summary has the `headline`, the `remarks`, and then the `notes`, which are Markdown. The
    `label` goes on every comment. A remark on a line that the pull request adds also gets a comment
    there. If the report is `complete`, an earlier comment that has no remark any more is edited to
    say so. Raises `GauntletError` if the pull request has new commits.
    """
    forge, pull = fetched.forge, fetched.pull
    if forge.pull_request(pull.number).head != pull.head:
        raise GauntletError(f"{pull.url} has new commits, so nothing was posted; run this again")
    poster = _Poster(project, fetched, name, label)
    remarks = list(dict.fromkeys(remarks))
    threads = forge.threads(pull.number)
    posted = list(Posted.all_in(threads, name))
    pairs = pair_up(remarks, posted, poster.anchors)
    places = _places(fetched, [each for each in remarks if not each.closed])
    summary = _summary(headline, label, pull.head, remarks, places)
    poster.summarize(threads, "\n\n".join(filter(None, [*summary, notes])))
    new = {remark: line for remark, line in places.items() if remark not in pairs}
    poster.add(new)
    edited = sum(poster.update(earlier, remark) for remark, earlier in pairs.items())
    if complete:
        edited += sum(poster.close(each, _GONE) for each in posted if each not in pairs.values())
    comments = f"{plural(len(new), 'new comment')} on lines, and {edited} edited"
    return f"Posted to {pull.url}: the summary, {comments}."


def _places(fetched: FetchedPullRequest, remarks: Sequence[Remark]) -> dict[Remark, int]:
    """GitHub refuses a whole review for one line outside the diff, so such a remark gets none."""
    added = fetched.added_lines({each.path for each in remarks if each.path})
    places: dict[Remark, int] = {}
    for remark in remarks:
        lines = [line for line in remark.lines if line in added.get(remark.path or "", ())]
        if lines and len(places) < _MOST_LINE_COMMENTS:
            places[remark] = lines[0]
    return places


def _summary(
    headline: str, label: str, head: str, remarks: Sequence[Remark], places: Mapping[Remark, int]
) -> Iterator[str]:
    yield f"## {escape_markdown(headline)}"
    yield f"This is about commit {head[:10]}. {label}".strip()
    if places:
        yield "### In comments on the lines"
        yield "\n".join(f"- {_placed_title(each)}" for each in places)
    if others := [each for each in remarks if not each.closed and each not in places]:
        yield "### With no comment on a line"
        for remark in others:
            yield from (f"#### {_placed_title(remark)}", remark.body)


def _placed_title(remark: Remark) -> str:
    place = ":".join(map(str, [remark.path, *remark.lines[:1]]))
    return f"{remark.title} ({escape_markdown(place)})" if remark.path else remark.title


class _Poster:
    def __init__(
        self, project: Project, fetched: FetchedPullRequest, name: str, label: str
    ) -> None:
        self._project, self._forge, self._pull = project, fetched.forge, fetched.pull
        self._name, self._label = name, label
        self.anchors = Anchors(Git(project.root), self._pull.head)

    def summarize(self, threads: Sequence[Thread], text: str) -> None:
        marker = f"{self._name}:summary"
        body = marked(self._safe(text), marker)
        if earlier := _by_marker(threads).get(marker):
            self._edit(earlier, body)
        else:
            write_once(
                lambda: marker in self._markers(),
                lambda: self._forge.comment(self._pull.number, body),
            )

    def add(self, places: Mapping[Remark, int]) -> None:
        missing = {}
        for remark, line in places.items():
            path = remark.path or ""
            body = self._body(remark, self.anchors.of_file(path)[line])
            missing[path, marker_of(body)] = LineComment(path=path, line=line, body=body)

        def all_are_there() -> bool:
            """Some forges take the comments one by one, so a failure can leave a part of them."""
            for each in Posted.all_in(self._forge.threads(self._pull.number), self._name):
                missing.pop((each.path, marker_of(each.comment.body)), None)
            return not missing

        def write() -> None:
            self._forge.comment_on_lines(self._pull.number, self._pull.head, [*missing.values()])

        if missing:
            write_once(all_are_there, write)

    def update(self, earlier: Posted, remark: Remark) -> bool:
        """Return whether the comment had to change."""
        if remark.closed:
            return self.close(earlier, remark.closed)
        anchors = self.anchors.of_remark(remark)
        anchor = earlier.anchor if earlier.anchor in anchors else min(anchors, default="none")
        return self._edit(earlier.comment, self._body(remark, anchor))

    def close(self, earlier: Posted, reason: str) -> bool:
        """Return whether the comment had to change. What it said stays, folded."""
        if earlier.is_closed:
            return False
        said = earlier.comment.body.rpartition("<!--")[0].strip()
        status = self._safe(f"**As of commit {self._pull.head[:10]}:** {reason.rstrip('.')}.")
        text = f"{status}\n\n<details><summary>The comment</summary>\n\n{said}\n\n</details>"
        marker = f"{self._name}:{earlier.key}:{earlier.anchor}:{CLOSED}"
        return self._edit(earlier.comment, marked(text, marker))

    def _body(self, remark: Remark, anchor: str) -> str:
        text = "\n\n".join(filter(None, [remark.title, self._label, remark.body]))
        return marked(self._safe(text), f"{self._name}:{short_hash(remark.key)}:{anchor}")

    def _safe(self, text: str) -> str:
        text = self._project.redacted(text.replace(self._forge.token, "[the token]"))
        if len(text) <= _MOST_CHARACTERS:
            return inert(text)
        cut = "The rest is cut off. The command's own output has all of it."
        return f"{inert(text[:_MOST_CHARACTERS])}\n\n{cut}"

    def _edit(self, comment: Comment, body: str) -> bool:
        if comment.body.split() == body.split():
            return False
        # An edit that is made twice does no harm.
        write_once(
            lambda: False, lambda: self._forge.edit_comment(self._pull.number, comment, body)
        )
        return True

    def _markers(self) -> dict[str | None, Comment]:
        return _by_marker(self._forge.threads(self._pull.number))


def _by_marker(threads: Sequence[Thread]) -> dict[str | None, Comment]:
    own = (comment for thread in threads for comment in thread.comments if comment.own)
    return {marker_of(comment.body): comment for comment in own}
