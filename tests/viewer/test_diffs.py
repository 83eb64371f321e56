import pytest

from holdover.viewer import diffs


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ({"old_string": "a\n-b", "new_string": "a\n+c"}, [("same", "a"), ("removed", "-b"), ("added", "+c")]),
        ({"content": "@new"}, [("added", "@new")]),
        ({"edits": [{"old_string": "a"}, 7, {"new_string": "b"}]}, [("removed", "a"), ("gap", ""), ("added", "b")]),
        (
            {"patch": "*** Begin Patch\n*** Update File: a.py\n same\n-old\n+new\n*** End Patch"},
            [("gap", "Update File: a.py"), ("same", "same"), ("removed", "old"), ("added", "new")],
        ),
        ({"old_string": None, "new_string": ["odd"], "edits": "odd"}, []),
    ],
)
def test_each_shape_of_an_edit_gives_its_lines(arguments, lines):
    assert diffs.of_edit(arguments).lines == lines
