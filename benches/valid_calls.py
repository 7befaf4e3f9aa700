"""Draws the README's chart from the BFCL table of docs/measurements.md: `python -m benches.valid_calls`."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
COLOURS = {"without": "#8c959f", "with": "#0969da"}
LEFT, WIDTH, BAR = 130, 340, 22

# A server, "with" or "without", its requests, and how many of them got a valid call.
Row = tuple[str, str, int, int]


def rows(page: str) -> list[Row]:
    found = re.findall(r"^\|([^|]+)\|(with|without)\|(\d+)\|(\d+)\|", page, re.M)
    return [(server, way, int(requests), int(valid)) for server, way, requests, valid in found]


def svg(table: list[Row]) -> str:
    title = "Forced requests that got a valid call (BFCL, a 360M model)"
    marks = [f'<text x="10" y="22" font-weight="bold">{title}</text>']
    top, last_server = 26, ""
    for server, way, requests, valid in table:
        if server != last_server:
            top, last_server = top + 14, server
            marks.append(f'<text x="10" y="{top + BAR + 3}">{server}</text>')
        for width, colour in ((WIDTH, "#eaeef2"), (round(WIDTH * valid / requests), COLOURS[way])):
            marks.append(f'<rect x="{LEFT}" y="{top}" width="{width}" height="{BAR - 3}" fill="{colour}"/>')
        marks.append(f'<text x="{LEFT + WIDTH + 8}" y="{top + 14}">{valid} of {requests} {way} toolgate</text>')
        top += BAR
    size = f'width="660" height="{top + 10}"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([frame, '<rect width="100%" height="100%" fill="white"/>', *marks, "</svg>\n"])


if __name__ == "__main__":
    table = rows((DOCS / "measurements.md").read_text(encoding="utf-8"))
    (DOCS / "valid-calls.svg").write_text(svg(table), encoding="utf-8")
