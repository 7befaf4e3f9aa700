"""The manual's links lead somewhere, and each page is named for its title."""

import re

import pytest

from tools import rig

DOCS = sorted((rig.ROOT / "docs").glob("*.md"))
PAGES = [*sorted(rig.ROOT.glob("*.md")), *DOCS]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_each_page_is_named_for_its_title():
    assert [anchors(page)[0] for page in DOCS] == [page.stem for page in DOCS]
