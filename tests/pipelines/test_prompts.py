"""Each prompt's own example passes the check that its replies have to pass."""

import json

import pytest
from markdown_it import MarkdownIt

import gauntlet
from gauntlet.findings import Triage
from gauntlet.grading._grade import Answer
from gauntlet.grading._grader import Notes
from gauntlet_acceptance_gate.clauses import AcceptanceMap
from gauntlet_commit.message import check_message
from gauntlet_evals.results.records import Choice
from gauntlet_judge_llm.rung import Ruling
from gauntlet_plan.completion import complete_plan
from gauntlet_plan.lint import validate_plan
from gauntlet_retrospective.drafting import Drafts
from gauntlet_review_cycle.replies import Confirm, Review

CONTRACTS = {
    "cycle-review": Review,
    "cycle-rereview": Review,
    "review-document": Review,
    "review-code": Review,
    "cycle-verify": Review,
    "acceptance-map": AcceptanceMap,
    "triage": Triage,
    "cycle-confirm": Confirm,
    "judge": Ruling,
    "rubric-judge": Answer,
    "rubric-notes": Notes,
    "eval-preference": Choice,
    "proposal-synthesis": Drafts,
}


def example_in(scratch, prompt):
    text = gauntlet.Project(scratch.root).assets.read(f"prompts/{prompt}.md")
    (example,) = (token.content for token in MarkdownIt().parse(text) if token.type == "fence")
    return example


@pytest.mark.parametrize(("prompt", "contract"), CONTRACTS.items())
def test_a_json_example_fits_its_contract_and_shows_every_field(scratch, prompt, contract):
    example = json.loads(example_in(scratch, prompt))

    assert gauntlet.unstructure(gauntlet.structure(example, contract)) == example


def test_the_plan_example_is_a_valid_plan(scratch):
    assert validate_plan(example_in(scratch, "plan-author"), "the example") is None


def test_the_example_of_additions_completes_a_plan(scratch):
    draft = "## P1\n\n```gauntlet-phases\n- {id: P1, title: Export, goal: It exports.}\n```\n"

    assert validate_plan(complete_plan(draft, example_in(scratch, "plan-complete")), "it") is None


def test_the_commit_example_is_a_valid_message(scratch):
    assert check_message(example_in(scratch, "commit-message"), "P2") is None


def objects_in(schema):
    if schema.get("type") == "object":
        yield schema
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for child in [*children, *filter(None, [schema.get("items")])]:
        yield from objects_in(child)


@pytest.mark.parametrize(
    "contract", [Review, Triage, Confirm, Ruling, Answer, Notes, Choice, Drafts]
)
def test_a_schema_is_one_that_strict_providers_take(contract):
    schema = gauntlet.json_schema(contract)

    assert schema["type"] == "object"
    assert not schema.keys() & {"allOf", "anyOf", "oneOf"}
    for each in objects_in(schema):
        assert each["additionalProperties"] is False
        assert each["required"] == list(each["properties"])
