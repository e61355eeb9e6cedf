import pytest

from bot.features.receipts.locations import parse


@pytest.mark.parametrize(
    "text",
    [
        "src/app.py:12",
        " `./src/app.py:12` ",
        "`src/app.py`:12",
        "“src/app.py:12”",
        "src/app.py:12?",
        "src/app.py：１２。",
        "src/app.py: 12",
        "src/app.py:L12",
        "src/app.py:12:5",
        "src/app.py:12-20",
        "src/app.py:12:5: error: at 10:30",
        "src/app.py#L12",
        "src/app.py#L12-L20",
        "src/app.py(12,5)",
        "src/app.py 12",
        "src/app.py line 12",
        'File "src/app.py", line 12, in main',
        "src/<http://app.py|app.py>:12",
        "src/[app.py](http://app.py):12",
        "[src/app.py:12](http://app.py:12)",
        "https://github.com/acme/app/blob/main/src/app.py?plain=1#L12",
        "<https://gitlab.com/acme/app/-/blob/main/src%2Fapp.py#L12-20>",
        "https://git.example.com:3000/acme/app/src/branch/main/src/app.py#L12",
    ],
)
def test_a_location_is_read_as_people_paste_it(text):
    assert parse(text) == ("src/app.py", 12)


@pytest.mark.parametrize("text", ["app.py (http://app.py):12", "http://app.py:12"])
def test_a_name_that_was_taken_for_a_site_is_still_a_name(text):
    assert parse(text) == ("app.py", 12)


@pytest.mark.parametrize(
    "text", ["", "app.py", ":12", "app.py:0", "app.py:-1", "a\0:1", "a:" + "9" * 99, "a" * 9999]
)
def test_anything_else_is_refused(text):
    assert parse(text) is None
