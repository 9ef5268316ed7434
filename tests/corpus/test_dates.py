import time
from datetime import UTC, date, datetime, timedelta

import pytest
from corpus.saved_reviews import read, table

from reviewfit.errors import UserError


@pytest.fixture
def dated(saved):
    return lambda *dates: saved(table([("rating", "text", "at"), *((5, "a", d) for d in dates)]))


def seconds(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-25", "2024-03-25 00:00:00", "2024-03-25T02:00:00+02:00", "2024/03/25"),
        *("25.03.2024", "3/25/24", "03 25, 2024", "25/03/2024 12:00 AM", "March 25, 2024"),
        *("25-Mar-2024", "Mon Mar 25 00:00:00 +0000 2024", "20240325", "45376"),
        *("1711324800", "1711324800000", "Reviewed in Canada on March 25, 2024"),
        *("2024-03-25 02:00 GMT+0200", "Mon Mar 25 2024 02:00:00 GMT+0200 (Eastern European Time)"),
        *("Sun Mar 24 17:00:00 PDT 2024", "24 March 2024 21:00 UTC-3", "25.03.2024 01:00 CET"),
        *(
            "Mon 25/03/2024",
            "00:00 25.03.2024",
            "20240325000000",
            "2024年3月25日",
            "2024년 3월 25일",
        ),
    ],
)
def test_spellings_of_a_date(dated, spelling):
    assert read(dated(spelling), time="at").rows["time"].to_pylist() == [seconds(2024, 3, 25)]


def test_day_and_month_are_never_guessed(dated):
    with pytest.raises(UserError, match=r"01/02/2024.*split\.date_order"):
        read(dated("01/02/2024"), time="at")
    told = read(dated("01/02/2024"), time="at", date_order="month_first")
    assert told.rows["time"][0].as_py() == seconds(2024, 1, 2)
    told = read(dated("Thu 01/02/2024"), time="at", date_order="day_first")
    assert told.rows["time"][0].as_py() == seconds(2024, 2, 1)
    shown = read(dated("01/02/2024", "13/02/2024"), time="at")
    assert shown.rows["time"][0].as_py() == seconds(2024, 2, 1)


def test_a_date_against_the_stated_order_is_not_turned_round(dated):
    result = read(dated("25/03/2024", "03/25/2024"), time="at", date_order="day_first")
    assert result["dropped"] == {"unreadable_date": 1}


def test_a_year_of_two_digits_may_come_first(dated):
    path = dated("19.03.02", "19.11.28", "20.01.15")
    with pytest.raises(UserError, match=r"day or the year first.*year_first"):
        read(path, time="at")
    assert read(path, time="at", date_order="year_first").rows["time"][0].as_py() == seconds(
        2019, 3, 2
    )
    assert read(dated("98.03.02"), time="at").rows["time"][0].as_py() == seconds(1998, 3, 2)
    usual = read(dated("02.03.19", "28.11.19", "15.01.20"), time="at")
    assert usual.rows["time"][0].as_py() == seconds(2019, 3, 2)
    assert "date_order" in usual["notes"][0]


def test_the_machines_zone_does_not_matter(dated, monkeypatch):
    monkeypatch.setenv("TZ", "IST-5:30")
    time.tzset()
    try:
        result = read(dated("March 25, 2024 00:00 IST"), time="at")
    finally:
        monkeypatch.undo()
        time.tzset()
    assert result.rows["time"].to_pylist() == [seconds(2024, 3, 25)]
    assert "`IST` are read as UTC" in result["notes"][0]


def test_rows_without_a_usable_date_are_counted(dated):
    result = read(dated("2024-01-01", "", "soon", "March", "31/31/2024"), time="at")
    assert result["dropped"] == {"unreadable_date": 3, "no_date": 1}


@pytest.mark.parametrize(
    "spelling",
    [
        *("25032024", "03252024", "25032024.0", "2024032500", "Monday, 25/03/2024"),
        *("25 de mar. de 2024", "25. März 2024", "25 mars 2024", "25 marzo 2024", "25 mrt. 2024"),
        *("25 марта 2024 г.", "25 tháng 3, 2024", "25 Mart 2024", "25 มี.ค. 2024", "marzo 25, 2024"),
        *("Reviewed 25 March 2024", "Posted on 2024-03-25", "Written March 25th, 2024"),
        *("Bewertet in Deutschland am 25. März 2024", "Avis publié le 25 mars 2024"),
        *("25 March 2024 (edited)", "Posted 25/03/2024", "发表于2024年3月25日"),
        *("25 mars 2024 à 01:00 CET", "25. März 2024 um 00:00 Uhr", "2024-03-25 10:00 AEST"),
        *("2024/03/25 9:30:00 AM ACST", "25 Mar 2024 13:00 NZDT"),
    ],
)
def test_spellings_of_surveys_and_scrapers(dated, spelling):
    result = read(dated(spelling), time="at")
    assert result.rows["time"].to_pylist() == [seconds(2024, 3, 25)]
    assert result["notes"] == []


@pytest.mark.parametrize(
    "spelling", ["March 2024", "Stayed in March 2024", "marzo de 2024", "202403"]
)
def test_a_month_without_a_day_is_its_first_day(dated, spelling):
    assert read(dated(spelling), time="at").rows["time"].to_pylist() == [seconds(2024, 3, 1)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("0", "3", "12", "365", "-1", "4.5", "99999999", "20241340"),
        *("2 months ago", "a year ago", "vor 12 Tagen", "yesterday", "Q2 2024", "Week 12, 2024"),
        *("25 March", "10:30", "0001-01-01", "25/03/2567", "31 February 2024"),
    ],
)
def test_what_names_no_month_of_a_year_is_never_given_a_date(dated, spelling):
    assert read(dated("2024-03-25", spelling), time="at")["dropped"] == {"unreadable_date": 1}


@pytest.mark.parametrize(
    ("others", "month"),
    [(["15 maja 2022", "15 lutego 2022"], 11), (["15. svibnja 2022.", "15. veljače 2022."], 10)],
    ids=["Polish", "Croatian"],
)
def test_the_columns_language_decides_what_a_months_name_means(dated, others, month):
    times = read(dated("15 listopada 2022", *others, "15 mars 2022"), time="at").rows["time"]
    assert times.to_pylist() == [seconds(2022, number, 15) for number in (month, 5, 2, 3)]


DAYS = [date(2022, 1, 1) + timedelta(days) for days in range(0, 900, 7)]


@pytest.mark.parametrize(
    ("form", "order"),
    [
        *((form, None) for form in ("%d%m%Y", "%m%d%Y", "%Y%m%d", "%m%d%y", "%d-%b-%y")),
        ("%d%m%y", "day_first"),
        *((form, "year_first") for form in ("%y%m%d", "%y-%b-%d", "%y/%m/%d")),
    ],
)
@pytest.mark.parametrize("saved_as", [str, lambda day: day.lstrip("0")], ids=["text", "number"])
def test_a_column_of_compact_dates(dated, form, order, saved_as):
    result = read(
        dated(*(saved_as(day.strftime(form)) for day in DAYS)), time="at", date_order=order
    )
    assert result.rows["time"].to_pylist() == [seconds(*day.timetuple()[:3]) for day in DAYS]


@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%y", "%y-%b-%d"])
def test_where_the_year_could_be_first_or_last_the_run_asks(dated, form):
    with pytest.raises(UserError, match="could have the day or the year first"):
        read(dated(*(day.strftime(form) for day in DAYS)), time="at")


@pytest.mark.parametrize("spelling", ["5-Mar-72", "5-Mär-72", "March 5, 72", "5.3.72"])
def test_a_year_of_two_digits_is_not_put_in_the_future(dated, spelling):
    result = read(dated(spelling), time="at", date_order="day_first")
    assert result.rows["time"].to_pylist() == [seconds(1972, 3, 5)]
