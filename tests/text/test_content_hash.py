import pytest

from memsvc.text.content_hash import text_hash


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The ferry leaves at nine.", "  The ferry  leaves at nine.\n"),
        ("caf\u00e9", "cafe\u0301"),
        ("if ready:\r\n    go()\r\n", "if ready:\n    go()"),
    ],
)
def test_what_cannot_carry_meaning_leaves_the_hash_alone(a, b):
    assert text_hash(a) == text_hash(b)
    assert len(text_hash(a)) == 16


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("hunter", "Hunter"),
        ("i < n", "i <= n"),
        ("git add .", "git add"),
        ('sep = "  "', 'sep = " "'),
        ("if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
        ("    b()\nc()", "b()\nc()"),
        ("x\u00b2", "x2"),
        ("\ud800", "\ud801"),
    ],
)
def test_case_symbols_and_indentation_change_it(a, b):
    assert text_hash(a) != text_hash(b)
