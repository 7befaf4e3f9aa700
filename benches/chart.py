"""CPU per request as grouped bars, on a logarithmic scale."""

import math

COLOURS = ["#8c959f", "#0969da", "#54aeff", "#bf8700", "#cf222e"]
LEFT, DECADE, BAR = 150, 110, 15


def svg(rows: dict[str, dict[str, float]]) -> str:
    """`rows` holds microseconds, by workload and then by gateway."""
    gateways = list(dict.fromkeys(gateway for costs in rows.values() for gateway in costs))
    marks = ['<text x="10" y="20" font-weight="bold">CPU per request in µs (logarithmic; shorter is better)</text>']
    top = 36
    for workload, costs in rows.items():
        marks.append(f'<text x="10" y="{top + 12}">{workload}</text>')
        for gateway, cost in costs.items():
            width, colour = DECADE * math.log10(cost / 10), COLOURS[gateways.index(gateway)]
            marks.append(f'<rect x="{LEFT}" y="{top}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>')
            marks.append(f'<text x="{LEFT + width + 5:.0f}" y="{top + 11}">{cost:,.0f} {gateway}</text>')
            top += BAR
        top += BAR
    frame = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{top}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([frame, '<rect width="100%" height="100%" fill="white"/>', *marks, "</svg>\n"])
