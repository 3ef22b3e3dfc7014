import pytest

from evaluating import CASE, HAS_FILE, POLITE, counts, evaluate, simple_case, work, write_case
from helpers import assert_refused, examples, script

PATH = f".gauntlet/evals/{CASE}.yaml"


def test_a_new_case_runs_once_it_is_filled_in(scratch):
    script(scratch, work(), {"reply": {"passed": False, "reasoning": "No.", "citations": []}})
    scratch.configure(test_command="test -f 'hello.txt' # a: b")

    assert PATH in scratch.cli("eval", "new", CASE).stdout
    assert_refused(scratch.cli("eval", "new", CASE), "exists")
    assert_refused(scratch.cli("eval", "run"), f"{PATH}:")
    form = (scratch.root / PATH).read_text()
    scratch.write(PATH, form.replace('""', "Greet.").replace("runs: 5", "runs: 1"))

    assert "not met: behaviour\n" in evaluate(scratch).stdout


def test_the_manuals_case_is_sound(scratch):
    script(scratch)
    scratch.write(PATH, examples("evals.md", "yaml")[0])

    assert_refused(scratch.cli("eval", "run", "--preset", "reviewd"), "'reviewed'")


def test_a_case_saved_on_windows_is_the_same_case(scratch):
    script(scratch, work())
    text = (
        "\ufefftask: Greet.\r\n\r\ncriteria:\r\n- id: a\r\n  check: |\r\n    test -f hello.txt\r\n"
    )
    (scratch.root / ".gauntlet/evals").mkdir()
    (scratch.root / f".gauntlet/evals/{CASE}.YML").write_bytes(text.encode())

    evaluate(scratch)

    assert counts(scratch) == {"base": (1, 1, 1)}


def preset(**keys):
    return {"presets": [{"id": "base", **keys}]}


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"criteria": []}, "needs `criteria`"),
        ({"task": " "}, "task: is empty"),
        ({"criteria": [POLITE], "judge": None}, "'judge' is missing"),
        ({"criteria": [POLITE], "judge": "triag"}, "'triage'"),
        ({"every": "daily"}, "such as 30m"),
        ({"reference": "solution.py"}, "names no file"),
        ({"reference": "."}, "whole repository"),
        ({"presets": [{"id": "a"}, {"id": "A"}]}, "twice"),
        ({"presets": [{"id": "../up"}]}, "letters"),
        (preset(runs=0), "runs"),
        (preset(agent="bilder"), "'builder'"),
        (preset(pipeline="quik"), "quick"),
        (preset(ref="nowhere"), "no commit 'nowhere'"),
        (preset(repo="nowhere"), "nowhere"),
        (preset(skills=["a"]), "takes none"),
        (preset(skill=["a"]), "'skills'"),
    ],
)
def test_a_bad_case_is_refused_at_its_place_and_leaves_no_cycle(scratch, keys, problem):
    simple_case(scratch, **keys)

    assert_refused(scratch.cli("eval", "run"), f"{PATH}:", problem)
    assert_refused(scratch.cli("eval", "report", CASE), "has no results")


def test_names_are_checked(scratch):
    assert_refused(scratch.cli("eval", "run"), "gauntlet eval new")
    write_case(scratch, HAS_FILE)

    assert_refused(scratch.cli("eval", "run", "gret"), f"'{CASE}'")
    assert_refused(scratch.cli("eval", "new", "../up"), "cannot name a case")
    assert_refused(scratch.cli("eval", "run", "--executor", "desk://a:1"), "'dask'")
