"""The first night over a local CKAN portal, and two more on which nothing has changed.

    python benchmarks/portal.py DSN [RESOURCES]

Works in a database of its own, which it creates on that server and drops. Times are of whole `dqops` processes. The
portal runs in this process, on the same cores.
"""

import json
import sys

from dqops.demo.ckan import serve_ckan
from harness import scratch

FILES_PER_DATASET = 5


def table(number):
    return ("id,name,amount\n" + "".join(f"{row},item {row},{number + row}.50\n" for row in range(50))).encode()


def night(bench, portal, label, status, count):
    portal.served.clear()
    timing = bench.dqops("run", "ingest", "--json")
    assert f'"{status}": {count}' in json.dumps(json.loads(timing.output)), timing.output
    print(
        f"{count:,} resources, {label}: {timing.seconds:.1f} s ({timing.cpu_seconds:.1f} s of CPU in dqops), "
        f"{timing.megabytes:.0f} MB, {portal.served['files']:,} files downloaded",
        flush=True,
    )


def main(dsn, resources="5000"):
    with scratch(dsn) as bench, serve_ckan() as portal:
        for first in range(0, int(resources), FILES_PER_DATASET):
            portal.publish(f"set-{first}", {f"{n}.csv": table(n) for n in range(first, first + FILES_PER_DATASET)})
        bench.write("sources/portal.yaml", f"resources:\n  - id: city::*\n    ckan: {portal.url}\n")
        night(bench, portal, "new", "loaded", len(portal.files))
        for _ in range(2):
            night(bench, portal, "unchanged", "unchanged", len(portal.files))


if __name__ == "__main__":
    main(*sys.argv[1:])
