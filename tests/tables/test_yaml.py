import pytest

from harness.errors import InputError
from harness.store.text import read_yaml, yaml_line
from tests.support.tables import save

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scalars_stay_as_typed(encoding):
    path = save("t.yaml", "on: [no, 001, 1.10, 12:30, 2024-01-02, 'null', null, é]\r\n", encoding)
    assert read_yaml(path) == {"on": ["no", "001", "1.10", "12:30", "2024-01-02", "null", None, "é"]}


def test_a_merge_yields_to_the_mappings_own_keys():
    assert read_yaml(save("t.yaml", "a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}"))["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", 'line 3: the key "a" appears twice'),
        ("a:\n\tb: 1\n", "line 2: not valid YAML"),
        ("a: 1\nprompt: {{ input }}\n", "line 2: .*Quote"),
        ("a: !!python/name:len\n", "not supported"),
        ("a: &a [*a]\n", "100 levels"),
        ("[" * 600, "100 levels"),
        (LAUGHS, "fewer aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_yaml_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_yaml(save("t.yaml", content))


def test_a_key_is_found_on_its_line_or_its_parents():
    path = save("t.yaml", "name: x\nitems:\n  - input: a\n  - input: b\n    taget: c\n")
    assert [yaml_line(path, ["items", 1, key]) for key in ("taget", "absent")] == [5, 4]
