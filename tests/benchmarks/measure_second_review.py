"""The prompt bytes of a second review, after a ten-line commit on a branch of 2,000 lines."""

from helpers import script
from reviewing import confirm, finding, review, triage


def module(name, lines):
    return "".join(
        f"def {name}_{n}(orders, rate):\n    return sum(order.total * rate for order in orders)\n"
        for n in range(lines // 2)
    )


def prompt_bytes(scratch):
    assert scratch.cli("review", "--no-fix", "--fail-on", "never").exit_code == 0
    folder = scratch.run("review-topic").folder / "steps"
    return sum(path.stat().st_size for path in folder.rglob("prompt*.md"))


def test_a_second_review(scratch):
    scratch.write(".git/info/exclude", ".gauntlet/\n")
    scratch.git("switch", "--create", "topic")
    for n in range(10):
        scratch.write(f"shop/part_{n}.py", module(f"total_{n}", 200))
    scratch.commit()
    findings = [finding(f"F{n}", "major", location=f"shop/part_{n}.py:50") for n in (1, 2, 3)]
    script(scratch, review(*findings), triage())
    first = prompt_bytes(scratch)
    scratch.write("shop/part_1.py", module("total_1", 210))
    scratch.commit()
    verdicts = dict.fromkeys(("F1", "F2", "F3"), "unresolved")
    script(scratch, review(), confirm(call="r1-follow-up", **verdicts))

    second = prompt_bytes(scratch)

    print(
        f"\nThe first review sent {first:,} bytes, and the second {second:,}: {second / first:.0%}"
    )
