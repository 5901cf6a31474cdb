"""Files of class names, as people have them."""

import json

import pytest

from acl.cli import labels

NAMES = [f"{letter}nimal" for letter in "abcdefghijkl"]
AS_TEXT = sorted(enumerate(NAMES), key=lambda pair: str(pair[0]))


def read(tmp_path, text, count, name="labels.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return labels.read(str(tmp_path / name)).for_classes(count)


@pytest.mark.parametrize("top", ["", "\ufeff", "My classes\r\n\r\n", "# made today\n"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{0} {1}"),
        ("", "{0:03}  {1}"),
        ("", "{0}: '{1}',"),
        ("", "{0}. {1}"),
        ("", "{0}\t{1}"),
        ("", "{0};{1};;"),
        ("", "{1},{0}"),
        ("", "{1}: {0}"),
        ("", "{2},{1}"),
        ("", "{0} n{0:08} {1}"),
        ("names:", "  {0}: {1}"),
        ("id name", "{0} {1}"),
        ("Nr;Tier", "{0};{1}"),
        ("index,mid,display_name", '{0},/m/{0}x,"{1}"'),
        ("name,images,ID", "{1},7,{0}"),
        ("label,text", "{0},{1}"),
    ],
)
def test_numbers_decide_the_order(tmp_path, top, header, row):
    rows = [row.format(index, name, index + 1) for index, name in AS_TEXT]
    assert read(tmp_path, top + "\r\n".join([header, *rows[:5], "", *rows[5:]]), 12) == NAMES


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("cat\n\ndog\n\n", ["cat", "dog"]),
        ("cat\n\ndog\n\n", ["cat", "", "dog"]),
        ("Label\ncat\ndog", ["cat", "dog"]),
        ('"cat, tabby"\n"dog"', ["cat, tabby", "dog"]),
        ("n01440764 tench, Tinca\nn01443537 goldfish, Carassius", ["tench, Tinca", "goldfish, Carassius"]),
        ("wnid,name\nn01440764,tench\nn01443537,goldfish", ["tench", "goldfish"]),
        ("{0: 'tench, Tinca',\n 1: \"cock's\"}", ["tench, Tinca", "cock's"]),
        ("0\n1\n10\n2", ["0", "1", "10", "2"]),
        ("digit_0\ndigit_2\ndigit_1", ["digit_0", "digit_2", "digit_1"]),
        ("blank\n1\n0\n2", ["blank", "1", "0", "2"]),
        ("2 stars\n1 star", ["1 star", "2 stars"]),
        ("stop\n20 km/h\nyield", ["stop", "20 km/h", "yield"]),
        ("Boeing 747\nBoeing 737", ["Boeing 747", "Boeing 737"]),
        (",\n;\n'\n#\n\"", [",", ";", "'", "#", '"']),
    ],
)
def test_text(tmp_path, text, names):
    assert read(tmp_path, text, len(names)) == names


@pytest.mark.parametrize(
    "table",
    [
        NAMES,
        AS_TEXT,
        dict(AS_TEXT),
        {name: index for index, name in AS_TEXT},
        {index: [f"n{index:08}", name] for index, name in AS_TEXT},
        {"hidden_size": 3, "id2label": dict(AS_TEXT)},
        [{"name": name, "id": index + 1} for index, name in AS_TEXT],
    ],
)
def test_json(tmp_path, table):
    assert read(tmp_path, json.dumps(table), 12, "labels.json") == NAMES


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("l.txt", "0 cat\n1 dog\n1 fox", "line 2 and line 3 both have the number 1"),
        ("l.txt", "0 cat\n1 dog\n3 fox", "none has the number 2"),
        ("l.txt", "0 cat\ndog\n2 fox", "line 2 has no number"),
        ("l.txt", "cat 0\nfox 2\ndog 1", "out of order"),
        ("l.csv", "0,1,cat\n1,0,dog", "two columns"),
        ("l.txt", "\n \n", "no labels"),
        ("l.txt", "c\0a\0t\0", "not UTF-8"),
        ("l.json", '{"n01440764": "tench"}', "give each a number"),
        ("l.json", '[{"id": 0, "mid": "x"}]', "need a 'name'"),
        ("l.json", "{}", "no labels"),
        ("l.json", "[1,", "not JSON"),
    ],
)
def test_refusals(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text, 3, name)


@pytest.mark.parametrize("form", ["[{}] {}", "({}) {}", "#{} {}", "<{}> {}"])
def test_numbers_in_brackets_give_the_order(tmp_path, form):
    assert read(tmp_path, "\n".join(form.format(*pair) for pair in AS_TEXT), len(NAMES)) == NAMES


@pytest.mark.parametrize("form", ["{}_{}", "{}-{}", "{}.{}", "class {} {}", "{1} ({0})", "{1}_{0}"])
def test_numbers_out_of_order_in_any_other_form_are_refused(tmp_path, form):
    with pytest.raises(ValueError, match="out of order"):
        read(tmp_path, "\n".join(form.format(*pair) for pair in AS_TEXT), len(NAMES))
    in_order = [form.format(*pair) for pair in enumerate(NAMES)]
    assert read(tmp_path, "\n".join(in_order), len(NAMES)) == in_order
