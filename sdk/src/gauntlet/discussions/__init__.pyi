from ._fetching import FetchedPullRequest as FetchedPullRequest, git_with_token as git_with_token
from ._issues import read_issue as read_issue
from ._posting import post_report as post_report
from ._references import Reference as Reference
from ._remarks import Remark as Remark
