from ._evidence import RunEvidence as RunEvidence
from ._explain import (
    explain_run as explain_run,
    publication_file as publication_file,
    pull_request_file as pull_request_file,
    situation_in_words as situation_in_words,
)
from ._json import (
    action_json as action_json,
    current_step as current_step,
    elapsed_s as elapsed_s,
    status_json as status_json,
    working_s as working_s,
)
from ._manifest import manifest_json as manifest_json
from ._markdown import decisions_markdown as decisions_markdown, run_markdown as run_markdown
from ._notifications import (
    delivered_channels as delivered_channels,
    failed_deliveries as failed_deliveries,
    notification_key as notification_key,
    notification_kind as notification_kind,
    record_delivery as record_delivery,
)
from ._pull_request.text import (
    PullRequestText as PullRequestText,
    describe_pull_request as describe_pull_request,
)
