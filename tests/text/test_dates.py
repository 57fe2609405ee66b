from datetime import UTC, datetime

import pytest

from memsvc.text.dates import named_spans

NOW = datetime(2025, 6, 18, 15, 30, tzinfo=UTC)  # a Wednesday


def days(query, now=NOW):
    return [(str(start.date()), str(end.date())) for start, end in named_spans(query, now)]


@pytest.mark.parametrize(
    ("query", "start", "end"),
    [
        ("on 3 May, 2023", "2023-05-03", "2023-05-04"),
        ("the 3rd of May 2023", "2023-05-03", "2023-05-04"),
        ("May 3, 2023", "2023-05-03", "2023-05-04"),
        ("logs of 2023-05-03T10:00", "2023-05-03", "2023-05-04"),
        ("in May 2023", "2023-05-01", "2023-06-01"),
        ("Dec. 2023", "2023-12-01", "2024-01-01"),
        ("in 2021", "2021-01-01", "2022-01-01"),
        ("summer of 2022", "2022-06-01", "2022-09-01"),
        ("last October", "2024-10-01", "2024-11-01"),
        ("yesterday", "2025-06-17", "2025-06-18"),
        ("the day before yesterday", "2025-06-16", "2025-06-17"),
        ("this morning", "2025-06-18", "2025-06-19"),
        ("last week", "2025-06-09", "2025-06-16"),
        ("last month", "2025-05-01", "2025-06-01"),
        ("last Wednesday", "2025-06-11", "2025-06-12"),
        ("last weekend", "2025-06-14", "2025-06-16"),
        ("three days ago", "2025-06-15", "2025-06-16"),
        ("in the past 2 weeks", "2025-06-04", "2025-06-19"),
        ("between March and May 2023", "2023-03-01", "2023-06-01"),
        ("from November to February 2023", "2022-11-01", "2023-03-01"),
        ("between August 11 and August 15 2023", "2023-08-11", "2023-08-16"),
        ("from 3 to 7 May 2023", "2023-05-03", "2023-05-08"),
        ("from 2021 to 2023", "2021-01-01", "2024-01-01"),
        ("from 2023-05-03 until 2023-06-01", "2023-05-03", "2023-06-02"),
        ("since March", "2025-03-01", "2025-06-19"),
        ("in Q2 2023", "2023-04-01", "2023-07-01"),
        ("last June", "2024-06-01", "2024-07-01"),
        ("this June", "2025-06-01", "2025-07-01"),
        ("this Wednesday", "2025-06-18", "2025-06-19"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
    ],
)
def test_a_named_time(query, start, end):
    assert days(query) == [(start, end)]


def test_a_month_without_a_year_is_any_recent_one():
    assert days("in October")[:2] == [("2024-10-01", "2024-11-01"), ("2023-10-01", "2023-11-01")]


@pytest.mark.parametrize(
    "query",
    [
        *("may I deploy?", "step 3 may fail", "this may be slow", "the market fell"),
        *("a buffer of size 2048", "a buffer of 2048 bytes", "from 1900 to 2000 ms"),
        *("31 February 2023", "2023-19-01", "from 31 to 3 February 2023"),
    ],
)
def test_what_names_no_time(query):
    assert days(query) == []


def test_the_ends_of_the_calendar_are_no_error():
    assert days("last year, in May, 5 days ago", datetime(1, 1, 2, tzinfo=UTC)) == []
    assert days("today", datetime(9999, 12, 31, tzinfo=UTC)) == []
