"""Reading a structured reply out of what a model really writes."""

import json
import random

import attrs
import pytest

from gauntlet._agents.call import parse_reply

PROSE = (
    "Here is my review:",
    "",
    "It returns {} for `None`, and { is never closed.",
    "Use ```json fences```, as asked.",
    '```python\nassert parse("{") == {"text": 1}\n```',
    "```\n$ pytest\n1 failed\n```",
    '````markdown\n```json\n{"text": "only an example"}\n```\n````',
    "Voilà \N{LINE SEPARATOR} ✓",
)
WORDS = ("```", "```json", "~~~", "\n", "\r\n", "\N{LINE SEPARATOR}", "{", "}", '"', "\\", "é", " ")


@attrs.frozen
class Answer:
    text: str


def test_one_block_of_json_is_read_whatever_surrounds_it():
    rng = random.Random(16)
    for _ in range(2000):
        text = "".join(rng.choices(WORDS, k=rng.randrange(8)))
        body = json.dumps({"text": text}, indent=rng.choice([None, 2]), ensure_ascii=False)
        mark, indent = rng.choice(["```", "````", "~~~"]), rng.choice(["", "  "])
        block = f"{indent}{mark}{rng.choice(['json', 'JSON', ' json ', ''])}\n{body}\n{mark}"
        before, after = (rng.choices(PROSE, k=rng.randrange(4)) for _ in range(2))
        reply = "\n".join([*before, block, *after]).replace("\n", rng.choice(["\n", "\r\n"]))

        assert parse_reply(reply, Answer) == parse_reply(body, Answer) == Answer(text), reply


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ('```json\n{"text": "a"}\n```\nOr:\n```json\n{"text": "b"}\n```', "2 blocks of JSON"),
        ('Cut off:\n```json\n{"text": "a"', "not one JSON object"),
        ('I would say {"text": "a"}.', "not one JSON object"),
        ("`" * 1_000_000 + "!", "not one JSON object"),
    ],
    ids=["two blocks", "cut off", "no fence", "huge"],
)
def test_a_reply_is_never_guessed_at(reply, problem):
    with pytest.raises(ValueError, match=problem):
        parse_reply(reply, Answer)
