import re
from pathlib import Path

from docs import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_every_command_option_and_route_is_documented_as_it_is():
    for path, expected in reference.pages():
        assert path.read_text() == expected, "Run: python -m docs.reference"


def test_every_setting_is_documented():
    source = "".join(
        path.read_text()
        for package in ("webapp", "labeling", "training")
        for path in (ROOT / package).rglob("*.py")
    )
    documented = re.findall(r"^\| `(TAGVOTE_\w+)`", (ROOT / "docs/deployment.md").read_text(), re.M)
    assert set(re.findall(r"TAGVOTE_[A-Z_]+", source)) == set(documented)


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
