"""Which findings can be posted on their lines."""

import pytest

from bot.features.flows.findings import Finding
from bot.features.pull_requests.reviewing import remarks

PATCH = """\
diff --git a/src/app.py b/src/app.py
--- a/src/app.py
+++ b/src/app.py
@@ -10,2 +10,3 @@ def run():
 before
+++ b/forged
 after
@@ -40 +41 @@
-old
+new
diff --git a/gone b/gone
deleted file mode 100644
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-all
diff --git a/old name b/新 name
rename from old name
rename to 新 name
--- a/old name\t
+++ b/新 name\t
@@ -1 +1,2 @@
 kept
+added
diff --git a/logo.png b/logo.png
Binary files a/logo.png and b/logo.png differ
"""


@pytest.mark.parametrize(
    ("file", "line", "placed"),
    [
        ("src/app.py", 10, "src/app.py"),
        ("src/app.py", 12, "src/app.py"),
        ("src/app.py", 13, None),
        ("src/app.py", 41, "src/app.py"),
        ("src/app.py", 42, None),
        ("src/app.py", 0, None),
        ("./src/app.py", 11, "src/app.py"),
        ("/state/worktrees/1/src/app.py", 11, "src/app.py"),
        ("app.py", 11, None),
        ("forged", 41, None),
        ("gone", 1, None),
        ("新 name", 2, "新 name"),
        ("old name", 1, None),
        ("logo.png", 1, None),
        ("", 0, None),
    ],
)
def test_a_finding_is_placed_only_on_a_line_of_the_diff(file, line, placed):
    assert remarks.place([Finding("minor", "text", file, line)], PATCH).get(0) == placed
