"""compiled-knowledge's one job."""

import time

import numpy as np
from ck.pgm import PGM
from ck.pgm_circuit.marginals_program import MarginalsProgram
from ck.pgm_compiler import DEFAULT_PGM_COMPILER, NamedPGMCompiler

COMPILE_SECONDS = 60


def _model(net):
    pgm = PGM()
    variables = {name: pgm.new_rv(name, variable.states) for name, variable in net.variables.items()}
    for name in variables:
        cpt = net.cpt(name)
        factor = pgm.new_factor(*[variables[n] for n in (name, *net.parents(name))])
        factor.set_dense().set_iter(np.moveaxis(cpt.array, -1, 0).ravel().tolist())
    return pgm, variables


def repeated(work, watch):
    pgm, variables = _model(work.net)
    cases = [[variables[name](state) for name, state in given.items()] for given in work.leaf_cases()]

    def marginals(indicators):
        program.compute_conditioned(*indicators)
        return program.result_marginals

    for compiler in (DEFAULT_PGM_COMPILER, NamedPGMCompiler.VE_MIN_WEIGHTED_FILL):
        start = time.perf_counter()
        with watch.limited(COMPILE_SECONDS):
            program = MarginalsProgram(compiler(pgm))
        watch.notes |= {"variant": compiler.name, "compile_seconds": time.perf_counter() - start}
        if not any(np.isnan(np.concatenate(marginals(case))).any() for case in cases[:5]):
            break
    watch.repeat(marginals, cases)
