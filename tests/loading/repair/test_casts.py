"""The short cut for plainly written values must give what the full reading gives."""

from dataclasses import replace

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.loading.repair.casts import casts_to
from dqops.sql.names import literal

NUMBERS = st.from_regex(r"[- +]?[0-9]{0,20}([.,][0-9]{0,4}){0,2}(e[0-9])? ?", fullmatch=True)
DATES = st.from_regex(r"(20[0-9]{2}-0[0-9]-[0-3][0-9]|[0-3]?[0-9]/0?[1-9]/2024)([ T]1[0-9]:30:00)?", fullmatch=True)
OTHERS = st.from_regex(r"(2023-02-2[89][ T])?2[34]:30:00(Z|-03|[+]05:[03]0)?|t|False|yes", fullmatch=True)
ODD = st.sampled_from([None, "", "NA", "1.234", "12\n", "40000"])


def read(db, cast, text):
    """Whether the text fits, and its value; or None, if reading it fails."""
    source = f"from (select {'null' if text is None else literal(text)}::text as cell offset 0) as one"
    [(fits,)] = db.execute(f"select {cast.fits} {source}")
    try:
        return fits, db.execute(f"select ({cast.value})::text {source}").fetchone()
    except psycopg.DataError:
        return fits, None


@pytest.mark.parametrize(
    ("types", "spellings", "texts"),
    [
        (["smallint", "bigint", "numeric(9,2)", "double precision"], [None, ".", ","], NUMBERS),
        (["date", "timestamp without time zone"], [None, "dmy", "mdy"], DATES),
        (["timestamp with time zone", "time without time zone", "boolean"], [None, "dmy"], OTHERS),
    ],
)
def test_the_short_cut_changes_nothing_and_what_does_not_fit_is_never_cast(db, types, spellings, texts):
    @given(st.sampled_from(types), st.sampled_from(spellings), st.booleans(), st.lists(texts | ODD, max_size=6))
    def check(type_name, spelling, ours, cells):
        for cast in casts_to(type_name, "cell", spelling, ours):
            for text in cells:
                fits, value = read(db, cast, text)
                assert (fits, value) == read(db, replace(cast, plain="false"), text)
                assert fits or value is None

    check()
