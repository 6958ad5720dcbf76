"""CPU time and peak memory of a site's first training on a year of steps, imports included.

python benchmarks/training.py FOLDER SITE
"""

import resource
import sys
from pathlib import Path

from site_files import read_sites

if __name__ == "__main__":
    site = next(read_sites(Path(sys.argv[1]), sys.argv[2]))
    model = site.train(site.test_start - 365 * site.layout.steps_per_day, site.test_start)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(f"{site.name}: a model of {len(model) / 1e6:.1f} MB")
    print(f"{usage.ru_utime + usage.ru_stime:.1f} CPU-seconds, {usage.ru_maxrss / 1024:.0f} MB at the peak")
