"""pyAgrum's jobs. Each variant is timed, and the fastest counts."""

import itertools
import os

import pandas as pd
import pyagrum as gum

ENGINES = {
    "lazy": gum.LazyPropagation,
    "shafer-shenoy": gum.ShaferShenoyInference,
    "ve": gum.VariableElimination,
}
_REUSED = [f"{engine} reused" for engine in ENGINES]
_NEW = [f"{engine} new" for engine in ENGINES]
_FOR_ONE_TARGET = _REUSED[::-1] + _NEW  # the usual winner first, so that the others stop early
VARIANTS = {
    "question": _FOR_ONE_TARGET,
    "first": _NEW,
    "repeated": _REUSED,
    "score": _FOR_ONE_TARGET,
    "em": ["learner"],
    "sample": ["through CSV", "to_pandas"],
}


def refinements(job, variant):
    """Return what else to try with the best variant: on small tables, threads cost more than they save."""
    return [] if job == "sample" else [f"{variant} single-threaded"]


def _set_threads(variant):
    if variant.endswith("single-threaded"):
        gum.setNumberOfThreads(1)


def _network(net):
    """Build from bnet's tables: pyAgrum reads BIF numbers in single precision, and cannot read them all."""
    bn = gum.BayesNet()
    for name, variable in net.variables.items():
        bn.add(gum.LabelizedVariable(name, name, list(variable.states)))
    bn.beginTopologyTransformation()
    for name in net.variables:
        for parent in reversed(net.parents(name)):
            bn.addArc(parent, name)
    bn.endTopologyTransformation()
    for name in net.variables:
        assert bn.cpt(name).names[::-1] == net.cpt(name).names
        bn.cpt(name).fillWith(net.cpt(name).array.flatten())
    return bn


def _table(bn, net, name):
    axes = bn.cpt(name).names[::-1]
    return bn.cpt(name).toarray().transpose([axes.index(n) for n in net.cpt(name).names])


def _engines(bn, variant):
    """Return a function that gives the engine for the next call."""
    _set_threads(variant)
    kind, lifetime, *_ = variant.split()
    if lifetime == "new":
        return lambda: ENGINES[kind](bn)
    engine = ENGINES[kind](bn)
    return lambda: engine


def _posterior(engine, target, given):
    engine.setEvidence(given)
    engine.setTargets({target})
    return [engine.posterior(target).toarray()]


def load(work, watch):
    paths = itertools.repeat(os.fspath(work.path))
    watch.repeat(gum.loadBN, paths, lambda bn: [_table(bn, work.net, name) for name in work.names])


def question(work, watch, variant):
    engine = _engines(_network(work.net), variant)
    watch.each(lambda case: _posterior(engine(), *case), work.questions())


def first(work, watch, variant):
    bn = _network(work.net)
    next_engine, nodes = _engines(bn, variant), [bn.idFromName(name) for name in work.names]

    def marginals(given):
        engine = next_engine()
        engine.updateEvidence(given)  # unlike setEvidence, it keeps a reused engine's junction tree
        engine.makeInference()
        return [engine.posterior(node).toarray() for node in nodes]

    watch.repeat(marginals, work.leaf_cases())


repeated = first  # only the variants differ


def score(work, watch, variant):
    """The loop is spared the frames: it takes ready dicts, and gives arrays."""
    engine = _engines(_network(work.net), variant)
    target, columns = work.scoring()
    rows = min(1000, 100_000 // len(work.names))
    codes = work.with_blanks(columns, rows)
    cases = (work.evidence(codes, columns, row) for row in range(rows))
    watch.repeat(lambda given: _posterior(engine(), target, given), cases)


def em(work, watch, variant):
    """Reading the rows is not timed."""
    _set_threads(variant)
    bn = _network(work.net)
    path = work.path.with_name("em.csv")
    work.frame(work.with_blanks(work.names, work.em_rows)).to_csv(path, na_rep="?", index=False)
    learner = gum.BNLearner(os.fspath(path), bn, ["?"])
    learner.useEM(1e-12, 0.0)  # no noise, so it starts from the network's own tables
    learner.EMsetMaxIter(1)
    learner.useSmoothingPrior(1e-12)  # without one, it refuses parent states that no row has

    seconds, fitted = watch.timed(learner.learnParameters, bn)
    watch.keep(work.visited_entries(lambda name: _table(fitted, work.net, name)))
    watch.seconds.append(seconds / 2)  # n iterations take it as long as n + 1 passes over the rows
    watch.divide(work.em_rows)


def sample(work, watch, variant):
    bn, path = _network(work.net), os.fspath(work.path.with_name("sample.csv"))
    rows = max(300, 100_000 // len(work.names))

    def draw():
        generator = gum.BNDatabaseGenerator(bn)
        generator.drawSamples(rows)
        if variant == "to_pandas":
            return generator.to_pandas()
        generator.toCSV(path)
        return pd.read_csv(path, dtype=str, na_filter=False)

    times, frames = zip(watch.timed(draw), watch.timed(draw))
    work.check_sample(frames[0])
    watch.seconds += times
    watch.divide(rows)
