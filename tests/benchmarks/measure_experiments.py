"""What the experiments add to a phase of ten changed functions, with a suite of 30 s."""

import time

import pytest

from helpers import drive, on_base, shell
from hollow_work import KITS, PHASE, WITHOUT_PLUGINS, building, set_up_phase

SLOW_TESTS = "import time\n" + "".join(f"def test_{n}():\n    time.sleep(0.5)\n" for n in range(60))
CODE = "".join(f"def times_{n}(x):\n    return {n + 2} * x\n" for n in range(10))
TESTS = "import many, time\n" + "".join(
    f"def test_times_{n}():\n    time.sleep(0.5)\n    assert many.times_{n}(1) == {n + 2}\n"
    for n in range(10)
)


@pytest.mark.parametrize("experiments", [False, True])
def test_a_phase(scratch, experiments):
    on_base(scratch, KITS["pytest"].base | {"test_slow.py": SLOW_TESTS})
    scratch.configure(test_command=WITHOUT_PLUGINS)
    steps = [
        *PHASE[:-1],
        shell("tests-recheck", "{{config.test_command}}"),
        {"id": "accept-recheck", "type": "acceptance_gate"},
        {"id": "experiments-recheck", "type": "experiments"},
        PHASE[-1],
    ]
    steps = [step for step in steps if experiments or step["type"] != "experiments"]
    turn = building({"many.py": CODE, "test_many.py": TESTS}, "test_many.py::test_times_0")
    set_up_phase(scratch, turn, steps=steps)

    started = time.perf_counter()
    drive(scratch, "run", to="done")

    seconds = time.perf_counter() - started
    print(f"\nA phase {'with' if experiments else 'without'} experiments: {seconds:.0f} s")
