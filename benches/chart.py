"""Draws the README's chart from the image table of docs/performance.md: ``python benches/chart.py``."""

import pathlib

DOCS = pathlib.Path(__file__).resolve().parents[1] / "docs"
JOBS = {"train": "Training input", "eval": "Evaluation input"}
PANEL, LABEL, LONGEST_BAR, ROW = 380, 88, 235, 24


def rates(page: str) -> dict[str, dict[str, int]]:
    """For each job, each library's images a second."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines() if "|" in line]
    header = next(row for row in rows if row[0] == "Images a second")
    libraries = header[1 : header.index("Against the best")]
    found = {job: next(row[1:] for row in rows if row[0] == f"`{job}`") for job in JOBS}
    return {
        job: {library: int(cell.replace(",", "")) for library, cell in zip(libraries, cells, strict=False)}
        for job, cells in found.items()
    }


def chart(page: str) -> str:
    figures = rates(page)
    scale = LONGEST_BAR / max(max(job.values()) for job in figures.values())
    width, height = PANEL * len(figures), 46 + ROW * max(map(len, figures.values()))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#24292f">',
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
    ]
    for panel, (job, libraries) in enumerate(figures.items()):
        left = panel * PANEL + LABEL
        lines.append(f'<text x="{left}" y="22" font-weight="bold">{JOBS[job]}, images a second</text>')
        for row, (library, rate) in enumerate(sorted(libraries.items(), key=lambda pair: -pair[1])):
            top, length = 36 + row * ROW, round(rate * scale)
            colour = "#0b6bcb" if library == "forebay" else "#a8b1bb"
            lines += [
                f'<text x="{left - 8}" y="{top + 14}" text-anchor="end">{library}</text>',
                f'<rect x="{left}" y="{top}" width="{length}" height="18" fill="{colour}"/>',
                f'<text x="{left + length + 6}" y="{top + 14}">{rate:,}</text>',
            ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(chart((DOCS / "performance.md").read_text(encoding="utf-8")))
