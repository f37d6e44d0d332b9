import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from oms_checks.core.errors import OmsError
from oms_checks.manifest.editing import edit_manifest

TEXT = """\
# Tõrva 🗺
project:   {status: draft,  title: 'x'}   # spaced
licence: &open
    name: CC0
again: *open
answer: no
runs:
    latest:
        id:   # not yet
        status: "failed"
"""
CHANGES = {("project", "status"): "validated", ("runs", "latest", "id"): "2026-01-05"}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_only_the_values_change(encoding, newline):
    expected = TEXT.replace("draft", "validated").replace("id: ", 'id: "2026-01-05" ')
    before, after = (text.replace("\n", newline).encode(encoding) for text in (TEXT, expected))
    assert edit_manifest(before, CHANGES, "project.yaml") == after


def test_a_new_key_keeps_comments_and_anchors():
    result = edit_manifest(TEXT.encode(), {("runs", "latest", "record", "path"): "a"}, "p").decode()
    assert yaml.safe_load(result)["runs"]["latest"]["record"] == {"path": "a"}
    assert all(
        part in result for part in ("# Tõrva", "# spaced", "# not yet", "*open", "answer: no")
    )


def test_an_aliased_value_is_changed_alone():
    text = b"project:\n  created_at: &t 2026-01-05\n  updated_at: *t\n"
    project = yaml.safe_load(edit_manifest(text, {("project", "updated_at"): "later"}, "p"))[
        "project"
    ]
    assert (str(project["created_at"]), project["updated_at"]) == ("2026-01-05", "later")


def test_an_edit_that_would_change_more_is_refused():
    with pytest.raises(OmsError, match="without changing other entries"):
        edit_manifest(
            b"project: &p {status: draft}\ncopy: *p\n", {("project", "status"): "failed"}, "p"
        )


NEW = {"status": "verified", "by": "A: b, c"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "- a: {status: x}  # c\n  z: 1\n",
            '- a:  # c\n    status: verified\n    by: "A: b, c"\n  z: 1\n',
        ),
        ("- {a: {status: x}, z: 1}\n", '- {a: {status: verified, by: "A: b, c"}, z: 1}\n'),
        ("- {z: 1}\n", '- {z: 1, a: {status: verified, by: "A: b, c"}}\n'),
        ("- z: 1\n# end\n", '- z: 1\n  a:\n    status: verified\n    by: "A: b, c"\n# end\n'),
        (
            "- a: {\n    status: 'x # y', # ask\n  }\n",
            '- a:\n    # ask\n    status: verified\n    by: "A: b, c"\n',
        ),
        ("- a: *old\n", '- a:\n    status: verified\n    by: "A: b, c"\n'),
        (
            "- a:\n     why: >-\n       long\n     # kept\n     status: x\n     gone: 1 # too\n\n",
            '- a:\n     # kept\n     status: verified\n     # too\n     by: "A: b, c"\n\n',
        ),
    ],
)
def test_a_mapping_in_a_list_is_replaced_in_place(before, after):
    head = "old: &old {status: x}\nitems:\n"
    assert (
        edit_manifest((head + before).encode(), {("items", 0, "a"): NEW}, "p").decode()
        == head + after
    )


VALUES = (
    st.text(max_size=12)
    | st.integers()
    | st.booleans()
    | st.sampled_from(["no", "1e3", "~", "a: b"])
)
KEYS = st.sampled_from(
    [("project", "status"), ("project", "new"), ("answer",), ("runs", "latest", "id"), ("a", "b")]
)


@given(KEYS, VALUES)
def test_any_edit_keeps_the_rest(key, value):
    result = edit_manifest(TEXT.encode(), {key: value}, "project.yaml").decode()
    expected = node = yaml.safe_load(TEXT)
    for part in key[:-1]:
        node = node.setdefault(part, {})
    node[key[-1]] = value
    assert yaml.safe_load(result) == expected
    assert all(part in result for part in ("# Tõrva 🗺\n", "# spaced", "# not yet", "again: *open"))
