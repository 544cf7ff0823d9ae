"""Usage: random_graphs.py FOLDER RUNS. Seeded random graphs, with enough runs to calibrate them."""

import sys

from case import write
from generated import random_graph

GRAPHS = 8

if __name__ == "__main__":
    write(random_graph(runs=int(sys.argv[2])) for _ in range(GRAPHS))
