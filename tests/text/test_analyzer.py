import pytest

from memsvc.text.analyzer import name_of, name_words, terms


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("painting", "She paints on Sundays."),
        ("user", "getUserById"),
        ("get_user_by_id", "call getUserById()"),
        ("ERR_CONN_RESET", "failed: err_conn_reset,"),
        ("PR #142", "see pr 142"),
        ("C++", "written in c++."),
        ("login.py", "src/auth/login.py:12"),
        ("src/auth", r"src\auth"),
        ("v1.2.3", "version 1.2.3"),
        ("1180", "1,180 degrees"),
        ("30 ms", "takes 30ms"),
        ("server", "HTTPServer"),
        ("cafe Lodz", "Café Łódź"),
        ("ＡＢＣ", "abc"),
        ("Ondine", "Ondine’s"),
        ("not", "doesn't"),
        ("备用钥匙", "仓库的备用钥匙放在三楼"),
        ("蟹", "小赵对蟹过敏"),
        ("ラーメン", "昼はラーメンを食べた"),
        ("Windows", "只支持Windows系统"),
        ("서울", "서울에서"),
        ("🍕", "lunch🍕"),
    ],
)
def test_a_text_has_every_term_of_a_query_for_it(query, text):
    assert terms(query)
    assert set(terms(query)) <= set(terms(text))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("C++", "C and C#"),
        ("1.2.3", "3.2.1"),
        ("getUserById", "get the user by id"),
        ("#142", "#1420"),
        ("上海", "海上"),
        ("ガス", "カス"),
    ],
)
def test_lookalikes_differ_in_a_term(query, text):
    assert set(terms(query)) - set(terms(text))


def test_stop_words_go_unless_they_are_acronyms():
    assert terms("What is it to us in IT?") == ["us", "it"]


def test_nothing_is_syntax():
    assert terms('"kiln" AND -(glaze*) \0 [') == ["kiln", "and", "glaze"]


def test_a_label_is_named_whatever_its_case_number_or_joiner():
    assert name_of("Code-Reviews") == name_of("code_review") == "code review"
    assert name_of("Will") in name_words("What is Will's job?")
