"""Steering a run: `tell`, `pause`, and the notes that are given with `approve`."""

from __future__ import annotations

import gauntlet


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "tell": ("gauntlet_steering.commands:tell", "Send a message to a run's agents."),
        "pause": ("gauntlet_steering.commands:pause", "Park a run at its next safe point."),
    }


@gauntlet.hookimpl
def gauntlet_user_messages(run: gauntlet.Run) -> list[gauntlet.UserMessage]:
    from gauntlet_steering.messages import all_messages

    return [message.for_agents for message in all_messages(run)]


@gauntlet.hookimpl
def gauntlet_before_agent_call(run: gauntlet.Run) -> str | None:
    from gauntlet_steering.messages import cut_notes_warning

    return cut_notes_warning(run)


@gauntlet.hookimpl
def gauntlet_event(run: gauntlet.Run, event: gauntlet.events.Event) -> None:
    if isinstance(event, gauntlet.events.DriveStarted):
        from gauntlet_steering.pausing import end_pause

        end_pause(run, event)
    elif isinstance(event, gauntlet.events.Decided) and run.state.start.parent:
        from gauntlet_steering.messages import share_notes

        share_notes(run, event)


@gauntlet.hookimpl
def gauntlet_holds() -> dict[str, str]:
    return {"paused": "gauntlet_steering.pausing:hold"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_fields() -> dict[str, str]:
    return {"steering": "gauntlet_steering.status:status_fields"}


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_status_lines() -> dict[str, str]:
    return {"messages": "gauntlet_steering.status:status_lines"}
