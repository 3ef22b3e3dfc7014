"""A run's status: as JSON, as text for a terminal, and as Markdown."""

from gauntlet.status._explain import HEADLINES, explain_run, pull_request_file
from gauntlet.status._json import current_step, elapsed_s, status_json
from gauntlet.status._manifest import manifest_json
from gauntlet.status._markdown import decisions_markdown, run_markdown
from gauntlet.status._notifications import (
    delivered_channels,
    notification_key,
    notification_kind,
    record_delivery,
)

__all__ = [
    "HEADLINES",
    "current_step",
    "decisions_markdown",
    "delivered_channels",
    "elapsed_s",
    "explain_run",
    "manifest_json",
    "notification_key",
    "notification_kind",
    "pull_request_file",
    "record_delivery",
    "run_markdown",
    "status_json",
]
