import pytest
from flask import Flask

from webapp.web.forms import fetched_page, page_of


@pytest.mark.parametrize(
    ("asked", "page", "rows", "more"),
    [("x", 1, "ab", True), ("-3", 1, "ab", True), ("2", 2, "cd", False), ("3", 3, "", False)],
)
def test_a_page_holds_its_own_rows_and_knows_whether_more_follow(asked, page, rows, more):
    with Flask(__name__).test_request_context(query_string={"page": asked}):
        fetched = fetched_page(lambda limit, offset: "abcd"[offset : offset + limit], 2)
        assert fetched == {"rows": rows, "page": page, "more": more}
        assert page_of("abcd", 2) == {"rows": rows, "page": page, "pages": 2}
