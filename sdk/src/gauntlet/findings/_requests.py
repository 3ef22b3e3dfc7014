"""A finding that comes from outside a review: from a person, or from CI."""

import attrs

from gauntlet import Finding


@attrs.frozen(kw_only=True)
class ChangeRequest:
    """`source` says who asks. Triage may decline the request, unless it is `binding`."""

    finding: Finding
    source: str
    binding: bool = False
