import pytest

from memsvc.dedup.english.numbers import numbers_in


@pytest.mark.parametrize(
    "forms",
    [
        ("£18,000", "£18k", "eighteen thousand pounds"),
        ("65 seats", "sixty-five people"),
        ("16:30", "4:30pm", "4:30 p.m."),
        ("09:00", "9am", "9:00 AM"),
        ("-20 degrees", "−20°", "minus twenty"),
        ("-$40", "$-40"),
        ("3-17 July", "from the 3rd to the 17th"),
        ("14 days", "two weeks"),
        ("on May 3rd", "3 May"),
    ],
)
def test_forms_of_one_number(forms):
    assert len({frozenset(numbers_in(form)) for form in forms} - {frozenset()}) == 1
    assert all(map(numbers_in, forms))


@pytest.mark.parametrize(
    ("a", "b"), [("3.1", "3.10"), ("007", "7"), ("1.2.3", "1.23"), ("1", "one"), ("-18", "18")]
)
def test_other_numbers(a, b):
    assert numbers_in(a) != numbers_in(b)


def test_a_time_includes_the_bare_hour_but_not_the_other_half_of_the_day():
    assert numbers_in("at nine") < numbers_in("09:00")
    assert numbers_in("at 7:30") < numbers_in("19:30")
    assert not numbers_in("07:30") <= numbers_in("19:30")
    assert not numbers_in("19:30") <= numbers_in("07:30")
