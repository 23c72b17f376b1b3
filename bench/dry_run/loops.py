"""Naming and counting the loops and branches of a traced program.

A name is a path of positions in the program. It survives compilation in the metadata of each operation.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jax
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, Var

ROOT = "flow"
NAME_PATTERN = ROOT + r"(?:_\d+)+x?"  # with an x if it is not counted while it runs

Tick = Callable[[str], None]


class Steps(NamedTuple):
    """What runs one after another."""

    trips: float
    """Of all loops together."""
    waits: float
    """Looks at a flag that says whether to go on, or which branch to take."""


def _parts(equation: JaxprEqn) -> Iterator[tuple[str, ClosedJaxpr]]:
    """The programs inside an equation, each with the name of its parameter. A loop's body comes first."""
    for parameter in "body_jaxpr", "jaxpr", "call", "call_jaxpr", "branches":
        value = equation.params.get(parameter, ())
        for part in value if isinstance(value, tuple) else (value,):
            if isinstance(part, ClosedJaxpr):
                yield parameter, part


def _has_flow(equation: JaxprEqn) -> bool:
    inner = (other for _, part in _parts(equation) for other in part.eqns)
    return equation.primitive.name in ("while", "scan", "cond") or any(map(_has_flow, inner))


def _named(equation: JaxprEqn, name: str, tick: Tick | None) -> JaxprEqn:
    parameters, branches = dict(equation.params), []
    is_counted = equation.primitive.name in ("while", "cond")
    for index, (parameter, part) in enumerate(_parts(equation)):

        def run(*arguments: jax.Array, part: ClosedJaxpr = part, path: str = f"{name}_{index}") -> list[jax.Array]:
            if tick and is_counted:
                jax.debug.callback(partial(tick, path))
            return evaluate(part, arguments, tick, path)

        types = [jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type) for x in part.in_avals]
        branches.append(jax.make_jaxpr(run)(*types))
        parameters[parameter] = tuple(branches) if parameter == "branches" else branches[-1]
    source = equation.source_info
    stack = source.name_stack.extend(name if is_counted else f"{name}x")
    return equation.replace(params=parameters, source_info=source.replace(name_stack=stack))


def evaluate(
    program: ClosedJaxpr, arguments: tuple[jax.Array, ...], tick: Tick | None = None, path: str = ROOT
) -> list[jax.Array]:
    """Trace `program` again with its loops and branches named. Each trip or branch taken calls `tick` with its name."""
    equations = [
        _named(equation, f"{path}_{index}", tick) if _has_flow(equation) else equation
        for index, equation in enumerate(program.eqns)
    ]
    return jax.core.eval_jaxpr(program.jaxpr.replace(eqns=equations), program.consts, *arguments)


def _has_fixed_length(loop: JaxprEqn, fixed: set[Var]) -> bool:
    """Whether a `while` is a `fori_loop` between constants, whose trips a compiler knows without reading a flag."""
    test = loop.params["cond_jaxpr"]
    ends = loop.invars[loop.params["cond_nconsts"] + loop.params["body_nconsts"] :][:2]
    compares_ends = [(x.primitive.name, x.invars) for x in test.eqns] == [("lt", test.jaxpr.invars[:2])]
    return compares_ends and all(isinstance(end, Literal) or end in fixed for end in ends)


def steps(program: ClosedJaxpr, times: float, ticks: Counter[str], path: str = ROOT) -> Steps:
    """The steps of a program that ran so many `times`, given the `ticks` of all those runs."""
    trips = waits = 0.0
    fixed: set[Var] = set()
    for position, equation in enumerate(program.eqns):
        kind = equation.primitive.name
        if all(isinstance(x, Literal) or x in fixed for x in equation.invars):
            fixed.update(equation.outvars)
        for index, (_, part) in enumerate(_parts(equation)):
            name = f"{path}_{position}_{index}"
            n_runs = ticks[name] if kind in ("while", "cond") else times
            if kind == "scan":
                length = equation.params["length"]
                n_runs *= length
                trips += times * (length // (equation.params["unroll"] or length + 1))
            elif kind == "while":
                trips += n_runs
                waits += 0 if _has_fixed_length(equation, fixed) else n_runs + times
            elif kind == "cond":
                waits += n_runs
            inner = steps(part, n_runs, ticks, name)
            trips += inner.trips
            waits += inner.waits
    return Steps(trips, waits)
