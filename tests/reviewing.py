"""Scripted turns of a review cycle, over a one-line change."""

from helpers import bash, commit, cycle, script, shell

BUILD = (shell("make", "echo wrong > a.txt"), commit(message="P1: Add a"))


def finding(name="F1", severity="blocking", claim=None, **more):
    return {
        "id": name,
        "severity": severity,
        "location": "a.txt:1",
        "claim": claim or f"{name} is wrong.",
        **more,
    }


def review(*findings, call="r1-review", **keys):
    return {"call": call, "reply": {"findings": list(findings), "summary": "Read it."}, **keys}


def triage(verdict="legitimate", action="fix_now", confidence="high", call="*-triage/*", **more):
    reply = {
        "verdict": verdict,
        "action": action,
        "confidence": confidence,
        "reasoning": "Because.",
    }
    return {"call": call, "reply": reply | more}


def confirm(call="*-confirm", new=(), **verdicts):
    listed = [{"finding_id": name, "verdict": verdict} for name, verdict in verdicts.items()]
    return {"call": call, "reply": {"verdicts": listed, "new_findings": list(new)}}


FIX = {"call": "*-fix", "tools": [bash("echo fix >> a.txt")]}
NO_FIX = {"call": "*-fix", "reply": "I see nothing to fix."}
NOTHING_NEW = review(call="*-review")


def play(scratch, *turns, after=(), **keys):
    script(scratch, *turns, NOTHING_NEW, triage(), FIX)
    scratch.pipeline(*BUILD, cycle(**keys), *after)


def outcome(scratch):
    return scratch.run().state.step("cycle").note


def details(scratch):
    return "\n".join(scratch.run().state.step("cycle").details)
