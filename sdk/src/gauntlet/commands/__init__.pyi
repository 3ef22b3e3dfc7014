from ._branches import (
    commit_of_working_tree as commit_of_working_tree,
    fork_point as fork_point,
    stable_commit as stable_commit,
)
from ._detached import DetachedCommand as DetachedCommand, launch_detached as launch_detached
from ._drive import drive_run as drive_run
from ._options import (
    no_judge_option as no_judge_option,
    open_console as open_console,
    seen_option as seen_option,
    slug_argument as slug_argument,
    watch_options as watch_options,
)
from ._progress import echo as echo, print_event as print_event, show_progress as show_progress
from ._temporary import temporary_run as temporary_run
