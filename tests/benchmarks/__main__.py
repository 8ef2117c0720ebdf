"""`make bench`: prints each figure beside its peer's, as a table. Parts can be named: make bench PARTS=collect"""

import os
import sys

from tests.bed import cache
from tests.bed.bed import Bed

from . import baseline, clusters, collect, fleet, launch, operations, proxies, review, workstations

PARTS = {
    "clusters": clusters.fifty,
    "clusters-500": clusters.five_hundred,
    "workstations": workstations.one,
    "workstations-50": workstations.fifty,
    "workstations-release": workstations.against_the_release,
    "fleet": fleet.run,
    "launch": launch.run,
    "gateway": proxies.the_gateway,
    "proxy": proxies.the_launchers,
    "review": review.run,
    "operations": operations.run,
    "baseline": baseline.run,
    "collect": collect.run,
}


def main() -> None:
    names, table = sys.argv[1:] or list(PARTS), ["| Work | Ours | Peer | Result | Target | Met |", "|---" * 6 + "|"]
    if not set(names) <= PARTS.keys():
        sys.exit(f"The parts are: {' '.join(PARTS)}")
    for name in names:
        print(f"Measuring {name} on {os.cpu_count()} cores", flush=True)
        bed = Bed("bench").up()
        try:
            for row in PARTS[name](bed):
                table.append(
                    f"| {row.work} | {row.ours} | {row.peer} | {row.result} | {row.target} | "
                    f"{'yes' if row.met else 'no'} |"
                )
                print(" ", table[-1], flush=True)
        except cache.Unavailable as reason:
            print(f"  Left out, because {reason}.")
        finally:
            bed.down()
    print("", *table, sep="\n")


main()
