"""The arithmetics that a plan can be run in, and the contraction of two tables in any of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnet.engine.problem import Scope

Values = NDArray[Any]

_TINY_MATRICES = 128  # multiplications in each product of a batch, under which calling BLAS costs more
_BROADCAST = 1 << 17  # cells up to which a product is built whole rather than loading numba for it


class Algebra:
    """Ordinary sums and products of probabilities. Subclasses change what the two operations mean."""

    zero: Any = 0.0
    one: Any = 1.0
    plus: Any = np.add
    times: Any = np.multiply

    def lift(self, table: Values) -> Values:
        """Convert a table of probabilities to this algebra."""
        return table

    def einsum(self, subscripts: Sequence[str], output: str, tables: Sequence[Values]) -> Values:
        """Multiply small tables and sum down to ``output``."""
        result: Values = np.einsum(f"{','.join(subscripts)}->{output}", *tables)
        return result

    def matmul(self, a: Values, b: Values) -> Values:
        """Multiply two stacks of matrices."""
        result: Values = a * b if a.shape[2] == 1 else a @ b
        return result

    def total(self, table: Values, scope: Scope, keep: Scope) -> Values:
        """Sum a table of any size down to the axes ``keep``."""
        if len(keep) == len(scope):
            return table.transpose([scope.index(v) for v in keep])
        gone = tuple([v for v in scope if v not in keep])
        ones = np.broadcast_to(self.one, [table.shape[scope.index(v)] for v in gone])
        return self.contract(table, scope, ones, gone, keep)

    def contract(self, a: Values, a_scope: Scope, b: Values, b_scope: Scope, keep: Scope) -> Values:
        """Multiply two tables of any size and sum down to ``keep``, without building their product."""
        if a.size < b.size:
            a, a_scope, b, b_scope = b, b_scope, a, a_scope
        in_a, in_b, kept = set(a_scope), set(b_scope), set(keep)
        if not in_a <= in_b | kept:
            narrower = tuple([v for v in a_scope if v in in_b or v in kept])
            return self.contract(self.total(a, a_scope, narrower), narrower, b, b_scope, keep)
        if not in_b <= in_a | kept:
            narrower = tuple([v for v in b_scope if v in in_a or v in kept])
            return self.contract(a, a_scope, self.total(b, b_scope, narrower), narrower, keep)
        # Axes stay in the order they have in memory, so that reshaping copies long runs or nothing.
        a_order, b_order = _memory_order(a, a_scope), _memory_order(b, b_scope)
        batch = [v for v in a_order if v in in_b and v in kept]
        inner = [v for v in a_order if v not in kept]
        rows = [v for v in a_order if v not in in_b]
        columns = [v for v in b_order if v not in in_a]
        card = dict(zip(a_scope + b_scope, a.shape + b.shape)).__getitem__
        n_batch, n_rows, n_inner, n_columns = (
            prod(map(card, axes)) for axes in (batch, rows, inner, columns)
        )

        def arranged(table: Values, scope: Scope, *groups: list[int]) -> Values:
            axes = [scope.index(v) for group in groups for v in group]
            return table.transpose(axes).reshape([prod(map(card, group)) for group in groups])

        if self is REAL and n_rows * n_inner * n_columns < min(_TINY_MATRICES, 4 * n_batch):
            operands = arranged(a, a_scope, rows, inner, batch), arranged(b, b_scope, inner, columns, batch)
            product, axes = np.einsum("ikb,kjb->ijb", *operands, order="C"), rows + columns + batch
        elif a_order and a_order[-1] in rows:
            operands = arranged(b, b_scope, batch, columns, inner), arranged(a, a_scope, batch, inner, rows)
            product, axes = self.matmul(*operands), batch + columns + rows
        else:
            operands = arranged(a, a_scope, batch, rows, inner), arranged(b, b_scope, batch, inner, columns)
            product, axes = self.matmul(*operands), batch + rows + columns
        result: Values = product.reshape(list(map(card, axes))).transpose([axes.index(v) for v in keep])
        return result


class _Logarithms(Algebra):
    """Tables of logs, which cannot underflow. Adding is ``plus``: logaddexp to sum, or maximum."""

    zero = -np.inf
    one = 0.0
    times = np.add

    def __init__(self, plus: np.ufunc) -> None:
        self.plus = plus

    def lift(self, table: Values) -> Values:
        with np.errstate(divide="ignore"):
            result: Values = np.log(table)
        return result

    def einsum(self, subscripts: Sequence[str], output: str, tables: Sequence[Values]) -> Values:
        layouts, summed = _broadcasting(tuple(subscripts), output)
        product: Values = reduce(
            np.add, [table.transpose(axes)[new] for table, (axes, new) in zip(tables, layouts)]
        )
        if summed:
            product = self.plus.reduce(product.reshape(-1, *product.shape[summed:]))
        return product

    def matmul(self, a: Values, b: Values) -> Values:
        if a.shape[2] == 1:
            product: Values = a + b
        elif a.size * b.shape[2] <= _BROADCAST:
            product = self.plus.reduce(a[:, :, :, None] + b[:, None], axis=2)
        else:
            from bnet.engine.compiled.matmul import log_matmul

            product = log_matmul(a, b, maximise=self is MAX)
        return product


REAL = Algebra()
LOG = _Logarithms(np.logaddexp)
MAX = _Logarithms(np.maximum)


def _memory_order(table: Values, scope: Scope) -> list[int]:
    return [v for _, v in sorted(zip(table.strides, scope), reverse=True)]


@lru_cache(maxsize=4096)
def _broadcasting(subscripts: tuple[str, ...], output: str) -> tuple[list[tuple[list[int], Any]], int]:
    """Say how to lay each table along the summed axes and then the output's, and how many are summed."""
    summed = sorted(set("".join(subscripts)).difference(output))
    letters = [*summed, *output]
    layouts = [
        (
            [own.index(x) for x in letters if x in own],
            tuple(slice(None) if x in own else None for x in letters),
        )
        for own in subscripts
    ]
    return layouts, len(summed)
