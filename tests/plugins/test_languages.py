"""The built-in languages, through the public `Language` interface."""

import random

import pytest

from gauntlet import Project

# Each has a method `Cart.total`, and then a test that asserts and one that does not.
SOURCES = {
    "test_cart.py": """\
class Cart:
    def total(self) -> int:
        "Adds up é."
        return sum(self.prices)  # so

def test_checks():
    assert Cart().total() == 3

def test_idles():
    assert True
""",
    "cart.test.ts": """\
class Cart {
  total(): number { return sum("é"); } // so
}
it("test_checks", () => { expect(new Cart().total()).toBe(3); });
it("test_idles", () => { expect(true); });
""",
    "cart_test.go": """\
package cart
func (c *Cart) total() int { return sum("é") } // so
func Test_checks(t *testing.T) { if cart.total() != 3 { t.Fail() } }
func Test_idles(t *testing.T) { cart.total() }
""",
    "cart.rs": """\
impl Cart { fn total(&self) -> u32 { sum("é") } } // so
#[test]
fn test_checks() { assert_eq!(cart.total(), 3); }
#[test]
fn test_idles() { assert!(true); }
""",
    "CartTest.java": """\
class Cart {
  int total() { return sum("é"); } // so
  @Test void test_checks() { assertEquals(3, total()); }
  @Test void test_idles() { assertTrue(true); }
}
""",
}


@pytest.fixture(params=SOURCES)
def path(request):
    return request.param


@pytest.fixture
def outline(scratch, path):
    languages = Project(scratch.root).plugins.registry("gauntlet_languages").values()
    (language,) = (each() for each in languages if path.endswith(each.suffixes))
    return lambda source: language.outline(path, source)


def test_functions_and_tests_are_found(outline, path):
    found = outline(SOURCES[path].encode())

    assert (found.functions[0].name, found.functions[0].line <= 2) == ("Cart.total", True)
    tests = {each.names[-1].lower(): each.asserts for each in found.tests}
    assert tests == {"test_checks": True, "test_idles": False}


def test_a_stub_changes_only_its_function(outline, path):
    source = SOURCES[path].encode()
    before = outline(source)

    for stub, value in zip(before.functions[0].stubs, "01", strict=True):
        after = outline(source[: stub.start] + stub.text.encode() + source[stub.end :])

        assert f"return {value}" in " ".join(after.functions[0].body)
        assert [each.tokens for each in after.tests] == [each.tokens for each in before.tests]


def test_line_endings_a_bom_and_comments_change_no_token(outline, path):
    saved = "\ufeff" + SOURCES[path].replace(" so\n", " because\n\n").replace("\n", "\r\n")

    assert outline(saved.encode()).tokens == outline(SOURCES[path].encode()).tokens


def test_any_damage_gives_an_outline_whose_edits_lie_in_the_file(outline, path):
    dice, whole = random.Random(1), SOURCES[path].encode()
    for _ in range(300):
        source = bytearray(whole)
        for _ in range(dice.randint(1, 4)):
            start, other = dice.randrange(len(whole)), dice.randrange(len(whole))
            noise = dice.choice([b"", dice.randbytes(2), whole[other : other + 12]])
            source[start : start + dice.randrange(10)] = noise

        stubs = [stub for each in outline(bytes(source)).functions for stub in each.stubs]

        assert all(0 <= stub.start <= stub.end <= len(source) for stub in stubs), bytes(source)


def test_deep_nesting_is_read(outline, path):
    nested = SOURCES[path].replace("sum(", "(" * 3000 + "1" + ")" * 3000 + " + sum(")

    assert len(outline(nested.encode()).functions[0].body) > 6000
