"""A local CKAN portal with a zip, a JSON file and a workbook, followed from one entry of five lines."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.ckan import serve_ckan
from dqops.demo.scene import Scene

SQL = queries("demo/portal")

ENTRY = """\
resources:
  - id: opendata::*
    ckan: {url}
    organization: city
    bundle: resources
"""
BUDGETS = {
    "2023.csv": "program,budget\nLibraries,410000\nParks,655000\nStreet lighting,238000\n",
    "2024.csv": "program,budget\nLibraries,432000\nParks,640000\nStreet lighting,251000\n",
    "README.txt": "Invented figures.\n",
}
STATIONS = [
    {"station": "Harbour", "docks": 24, "position": {"lat": -34.6083, "lon": -58.3712}},
    {"station": "Market", "docks": 16, "position": {"lat": -34.5997, "lon": -58.3819}, "note": "closed on Sundays"},
]
SCHOOLS = {
    "Schools": [["school", "district"], ["Riverside", "North"], ["Hilltop", "South"], ["Old Town", "Centre"]],
    "Canteens": [["canteen", "supplier"], ["Riverside", "Green Table"], ["Hilltop", "Daily Bread"]],
}
_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_SHEETS = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def write_zip(files: Mapping[str, str]) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def write_workbook(sheets: Mapping[str, Sequence[Sequence[str]]]) -> bytes:
    """Write the least that makes an xlsx of plain words, since dqops installs nothing that writes workbooks."""
    files, names, links = {}, "", ""
    for number, (name, rows) in enumerate(sheets.items(), 1):
        cells = ("".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in row) for row in rows)
        data = "".join(f"<row>{row}</row>" for row in cells)
        files[f"xl/worksheets/{number}.xml"] = f'<worksheet xmlns="{_SHEETS}"><sheetData>{data}</sheetData></worksheet>'
        names += f'<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>'
        links += f'<Relationship Id="r{number}" Type="{_OFFICE}/worksheet" Target="worksheets/{number}.xml"/>'
    book = f'<Relationship Id="r1" Type="{_OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
    files["xl/workbook.xml"] = f'<workbook xmlns="{_SHEETS}" xmlns:r="{_OFFICE}"><sheets>{names}</sheets></workbook>'
    for name, content in (("_rels/.rels", book), ("xl/_rels/workbook.xml.rels", links)):
        files[name] = f'<Relationships xmlns="{_PACKAGE}/relationships">{content}</Relationships>'
    return write_zip(files)


def prepare(ctx: Context, stack: ExitStack) -> None:
    portal = stack.enter_context(serve_ckan())
    portal.publish("budget", {"years.zip": write_zip(BUDGETS)})
    portal.publish("bicycles", {"stations.json": json.dumps({"stations": STATIONS}).encode()})
    portal.publish("education", {"schools.xlsx": write_workbook(SCHOOLS)})
    (ctx.root / "sources" / "opendata.yaml").write_text(ENTRY.format(url=portal.url), encoding="utf-8")


def tell(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        return [
            f"{row.resource_identity}: {row.row_count} rows of {', '.join(row.labels)}"
            for row in tx.execute(SQL["live"], ["opendata::"])
        ]


SCENE = Scene("A whole portal from one entry", prepare, tell)
