"""The method as a small flow diagram, in SVG."""

from se2net.config import Config
from se2net.result import step_names
from se2net.settings import Settings

PITCH, WIDTH, HEIGHT = 124, 92, 28  # of a column, and of a box
EDGE, MIDDLE, REGION = 40, 72, 104  # heights of the rows


def flow(config: Config, settings: Settings) -> str:
    """Draw the steps from photo to mask. Those that are switched off are dashed."""
    shapes = []

    def box(column: int, y: int, text: str, kind: str = "") -> None:
        x = column * PITCH + 2
        outline = f'<rect x="{x}" y="{y - HEIGHT // 2}" width="{WIDTH}" height="{HEIGHT}" rx="6"/>'
        shapes.append(f'<g class="{kind}">{outline}<text x="{x + WIDTH // 2}" y="{y + 4}">{text}</text></g>')

    def arrow(column: int, start: int, end: int) -> None:
        shapes.append(f'<path d="M{column * PITCH + WIDTH + 2} {start}L{(column + 1) * PITCH} {end}"/>')

    def to_fusion(column: int, y: int, side: int) -> None:
        """Round the outside of the row, since the fusion blends every stage and not only the last."""
        x, end, rim = column * PITCH + WIDTH // 2, fusion * PITCH + WIDTH // 2, y + side * HEIGHT // 2
        shapes.append(f'<path d="M{x} {rim}v{side * 16}H{end}V{rim + side * 2}"/>')

    high = "L and H" if config.region_reads_low else "H: meaning"
    rows = {EDGE: ("L: fine detail", "Edge"), REGION: (high, "Region")}
    if not config.edge_branch:
        rows = {MIDDLE: rows[REGION]}
    fusion = config.stages + 2
    box(0, MIDDLE, "Backbone")
    for y, (features, branch) in rows.items():
        kind, side = f"se-{branch.lower()}", 1 if y == REGION else -1
        shapes.append(f'<text class="se-row-name" x="{PITCH + 2}" y="{y + side * 26 + 4}">{branch} branch</text>')
        arrow(0, MIDDLE, y)
        for column, text in enumerate([features, *step_names(config.stages)], 1):
            box(column, y, text, kind)
            arrow(column, y, MIDDLE if column == fusion else y)
            if 1 < column < fusion - 1:
                to_fusion(column, y, side)
            if config.edge_branch and 1 < column < fusion - 1:  # each stage also sees the other branch's last map
                arrow(column, y, EDGE + REGION - y)
    later = {
        "CRF": settings.crf,
        "Edge-guided": config.edge_branch and settings.edge_guided,
        "Detail (ours)": settings.detail,
    }
    for column, (text, on) in enumerate(later.items(), fusion + 1):
        box(column, MIDDLE, text, "" if on else "se-off")
        if column < fusion + len(later):
            arrow(column, MIDDLE, MIDDLE)

    words = (
        "A backbone gives low-level features L to the edge branch and high-level features H to the region branch. "
        "The branches swap maps after each stage, and each fuses its stages. "
        "The CRF, edge-guided and detail steps follow."
    )
    tip = '<marker id="se-tip" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">'
    view = f"0 0 {(fusion + len(later)) * PITCH + WIDTH + 4} 144"
    svg = f'<svg viewBox="{view}" role="img" aria-label="{words}">{tip}<polygon points="0,0 6,3 0,6"/></marker>'
    return f'<div class="se-flow" tabindex="0">{svg}{"".join(shapes)}</svg></div>'
