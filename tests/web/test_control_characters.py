import json
from xml.etree import ElementTree

import pytest

from webapp.web import charts

pytestmark = pytest.mark.database("sqlite")
HOSTILE = "a\x1b[2J\x9b\x07\u202eb"


def test_no_control_character_reaches_the_terminal_and_json_stays_exact(command, tmp_path):
    command("new", "study")
    file = tmp_path / f"{HOSTILE}.csv"
    file.write_text(f"text,{HOSTILE}\nMade up,{HOSTILE}\n")
    printed = command("import", "study", file, "--label", "none", expect=1)
    printed += command("import", "study", file, "--label", HOSTILE, expect=1)
    command("import", "study", file)
    printed += command("imports", "study") + (listed := command("imports", "study", "--json"))
    assert "[2J" in printed and not set(printed) & set("\x1b\x9b\x07\u202e")
    assert file.name in [record["name"] for record in json.loads(listed)]


def test_a_chart_is_well_formed_whatever_its_names_hold():
    figure, axes = charts.new_chart()
    axes.set_yticks([0], [HOSTILE + "\uffff<&"])
    assert "<&" in "".join(ElementTree.fromstring(charts.render(figure, "svg")).itertext())
