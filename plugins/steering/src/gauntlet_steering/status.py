"""What `status` says about messages and a pause."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from gauntlet import Config, Run, events, one_line
from gauntlet.formatting import plural
from gauntlet.status import action_json
from gauntlet_steering.messages import all_messages
from gauntlet_steering.pausing import PAUSED, is_driven, is_paused

Json = dict[str, Any]


def status_fields(run: Run, config: Config) -> Json:
    messages, paused = _messages_json(run), is_paused(run)
    advice = []
    if paused and is_driven(run):
        advice.append("You have paused it, so it parks before its next step or turn.")
    elif paused and not (run.state.stop and run.state.stop.message.endswith(PAUSED)):
        advice.append("You have paused it, so it is not resumed automatically.")
    late = sum(each["source"] == "tell" and not each["delivered"] for each in messages)
    if late and run.allows("finish"):
        problem = f"It ended before any agent got {plural(late, 'message')}"
        remedy = f"`gauntlet revise {run.slug} --notes TEXT` sends the work back"
        can_revise = "revise" in config.plugins.commands()
        advice.append(f"{problem}; {remedy}." if can_revise else f"{problem}.")
    actions = [] if run.state.ended else list(_actions(run, paused=paused))
    return {"paused": paused, "messages": messages, "advice": advice, "optional_actions": actions}


def _actions(run: Run, *, paused: bool) -> Iterator[Json]:
    sends = "sends its agents a message, with their next turn and all later ones"
    yield action_json(run, "tell --", sends, needs=["message"])
    if not paused and is_driven(run):
        parks = "parks the run before its next step or turn, and loses nothing"
        yield action_json(run, "pause --no-wait", parks)


def status_lines(run: Run, _: Config) -> Iterator[str]:
    for message in _messages_json(run):
        kind = "Message" if message["source"] == "tell" else "Approval note"
        yield f"{kind} from {one_line(message['user'])}: {one_line(message['text'], 200)}"
        if deliveries := message["deliveries"]:
            profiles = ", ".join(dict.fromkeys(each["profile"] for each in deliveries))
            yield f"  delivered to {profiles}, first at {deliveries[0]['step']}"
        elif run.state.ended:
            yield "  not delivered: the run ended first"
        else:
            yield "  not delivered yet: it goes with the next turn of an agent"


def _messages_json(run: Run) -> list[Json]:
    messages = all_messages(run)
    deliveries = _deliveries(run) if messages else {}
    return [
        {
            "id": message.id,
            "source": message.source,
            "user": message.user,
            "text": message.text,
            "sent_at": datetime.fromtimestamp(message.at, UTC).isoformat(),
            "delivered": message.id in deliveries,
            "deliveries": deliveries.get(message.id, []),
        }
        for message in messages
    ]


def _deliveries(run: Run) -> dict[str, list[Json]]:
    """Return, by each message's id, its first delivery to each profile in each step."""
    first: dict[tuple[str, str, str], datetime] = {}
    history = (event for each in (run, *run.children().values()) for event in each.history())
    delivered = (event for event in history if isinstance(event, events.Delivered))
    for event in sorted(delivered, key=lambda event: event.at):
        for message_id in event.ids:
            first.setdefault((message_id, event.step, event.profile), event.at)
    deliveries: dict[str, list[Json]] = {}
    for (message_id, step, profile), at in first.items():
        delivery = {"step": step, "profile": profile, "at": at.isoformat()}
        deliveries.setdefault(message_id, []).append(delivery)
    return deliveries
