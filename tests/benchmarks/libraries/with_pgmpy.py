"""pgmpy's jobs."""

from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

import bnet

MOST_FILE_BYTES = 100_000  # it takes seconds on each larger file, and no target depends on it


def load(work, watch):
    def tables(model):
        net = bnet.from_pgmpy(model)
        return [net.cpt(name).array for name in work.names]

    if work.path.stat().st_size > MOST_FILE_BYTES:
        raise NotImplementedError
    watch.repeat(lambda path: BIFReader(path).get_model(), [work.path], tables)


def question(work, watch):
    engine = VariableElimination(work.net.to_pgmpy())
    watch.each(lambda case: [engine.query([case[0]], case[1], show_progress=False).values], work.questions())
