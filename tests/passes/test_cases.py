import pytest

from tests.support.ir import assert_same_behaviour, parse
from tests.support.pass_cases import FOLDER, UPDATE, listing, read_cases, record

CASES = [case for path in sorted(FOLDER.glob("*.txt")) for case in read_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.path.stem}: {case.title}")
def test_case(case):
    before, after = parse(case.source), parse(case.source)
    changed = case.transform(after)
    if UPDATE:
        record(case, listing(after))
    else:
        assert listing(after) == case.expected
    if not changed:
        assert listing(after).endswith(listing(before))
    assert_same_behaviour(before, after)
