"""A person's words to a run's agents."""

import attrs


@attrs.frozen(kw_only=True)
class UserMessage:
    """What the person `user` tells a run's agents. A run takes each `id` only once."""

    id: str
    user: str
    text: str
