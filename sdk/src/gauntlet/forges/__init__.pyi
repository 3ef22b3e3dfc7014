from ._forge import Forge as Forge, ForgeUnavailable as ForgeUnavailable
from ._inert import inert as inert
from ._opening import open_forge as open_forge
from ._records import (
    CheckResult as CheckResult,
    Comment as Comment,
    Issue as Issue,
    LineComment as LineComment,
    PullRequest as PullRequest,
    Thread as Thread,
)
from ._writing import (
    marked as marked,
    marker_of as marker_of,
    write_once as write_once,
)
