import pytest

from jaxrel.report.page import Page
from jaxrel.report.terminal import print_page

HEADINGS = ["Sample", "Error of gap", "95% interval", "Observations", ""]
ROWS = [
    ["girdled *", "0.1234", "1,021.4 to 1,050.2", "9,007,199,254,740,992", "best"],
    ["a_name_of_thirty_letters_or_so and 森林 with many more words", "-", "1.0 to inf", "3"],
]


def printed(table: Page, width: int, monkeypatch, capsys) -> str:
    monkeypatch.setenv("COLUMNS", str(width))
    print_page(table)
    return capsys.readouterr().out


@pytest.mark.parametrize("text_column", [0, 4])
@pytest.mark.parametrize("width", [10, 40, 80, 200])
def test_a_table_loses_nothing_at_any_width(width, text_column, monkeypatch, capsys):
    page = Page("")
    page.table(HEADINGS, ROWS, "", text_column)
    output = printed(page, width, monkeypatch, capsys)
    for row in HEADINGS, *ROWS:
        assert all(cell in output for cell in row[1:])
        assert set(row[0].split()) <= set(output.split())


def test_text_wraps_to_fit_where_it_can(monkeypatch, capsys):
    page = Page("")
    page.table(["Cluster", "Members"], [["1", "oak elm " * 20]], "", text_column=1)
    assert max(map(len, printed(page, 40, monkeypatch, capsys).splitlines())) <= 40
