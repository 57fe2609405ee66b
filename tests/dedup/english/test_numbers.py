import pytest

from memsvc.dedup.english.numbers import numbers_in


@pytest.mark.parametrize(
    "forms",
    [
        ("£18,000", "£18k", "eighteen thousand pounds"),
        ("65 seats", "sixty-five people"),
        ("16:30", "4:30pm"),
        ("09:00", "9am", "at nine"),
        ("14 days", "two weeks"),
        ("on May 3rd", "3 May"),
    ],
)
def test_forms_of_one_number(forms):
    assert len({frozenset(numbers_in(form)) for form in forms} - {frozenset()}) == 1
    assert all(map(numbers_in, forms))


@pytest.mark.parametrize(
    ("a", "b"), [("3.1", "3.10"), ("007", "7"), ("1.2.3", "1.23"), ("1", "one")]
)
def test_other_numbers(a, b):
    assert numbers_in(a) != numbers_in(b)
