"""Reading the launches, traffic and arithmetic of a compiled module from its text."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bench.dry_run.loops import NAME_PATTERN

SECTOR = 32  # bytes that the least access to memory moves
_SLOW_OPERATION = 20  # plain operations that a division or a special function counts as
_NO_LAUNCH = {
    "tuple",
    "get-tuple-element",
    "parameter",
    "constant",
    "bitcast",
    "opt-barrier",
    "after-all",
    "async-done",
}
_NO_ARITHMETIC = _NO_LAUNCH | {
    "broadcast",
    "reshape",
    "transpose",
    "slice",
    "iota",
    "copy",
    "fusion",
    "bitcast-convert",
}
_SLOW = {"divide", "remainder", "exponential", "exponential-minus-one", "log", "log-plus-one", "power", "tanh", "sqrt"}


class Work(NamedTuple):
    """What the device has to do."""

    launches: float = 0
    waits: float = 0
    bytes_moved: float = 0
    operations: float = 0


class _Instruction(NamedTuple):
    kind: str
    shape: list[int]
    """Of its first result."""
    n_bytes: int
    operands: list["_Instruction"]
    line: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def numbers(self, attribute: str) -> list[int]:
        """The whole numbers of an attribute, written as in HLO or as in JSON."""
        found = re.search(attribute + r'"?[=:][{\[](.*?)[}\]]', self.line)
        return [int(x) for x in re.findall(r"\d+", found[1])] if found else []

    def callees(self, attribute: str) -> list[str]:
        found = re.search(attribute + r"=(\{.*?\}|%[\w.\-]+)", self.line)
        return re.findall(r"%[\w.\-]+", found[1]) if found else []


Module = dict[str, list[_Instruction]]


def _parse(text: str) -> Module:
    module = {}
    for name, body in re.findall(r"^(?:ENTRY )?(%\S+) \([^\n]*\{\n(.*?)^\}", text, re.M | re.S):
        known: dict[str, _Instruction] = {}
        for line in body.splitlines():
            own, types, kind, operands = re.search(r"(%\S+) = (.*?[)}\]]) ([a-z][a-z\d-]*)\((.*?)\)", line).groups()
            arrays = [
                (int(bits or 8), [int(n) for n in re.findall(r"\d+", shape)])
                for bits, shape in re.findall(r"[a-z](\d*)\[([\d,]*)\]", types)
            ]
            n_bytes = sum(bits * math.prod(shape) for bits, shape in arrays) // 8
            inputs = [known[operand] for operand in re.findall(r"%[\w.\-]+", operands)]
            known[own] = _Instruction(kind, arrays[0][1] if arrays else [], n_bytes, inputs, line)
        module[name] = list(known.values())
    return module


def _source(instruction: _Instruction) -> _Instruction:
    return _source(instruction.operands[0]) if instruction.kind in ("bitcast", "reshape") else instruction


def _in_sectors(moved: _Instruction, run_length: int) -> float:
    """The bytes of an array that is read or written in scattered runs of this many entries."""
    return max(moved.n_bytes, SECTOR * moved.size / max(run_length, 1))


def _read(user: _Instruction, position: int) -> float:
    """How many bytes of an operand an instruction reads."""
    if position == 0 and user.kind in ("slice", "dynamic-slice"):
        return user.n_bytes
    if position == 0 and user.kind == "gather":
        return _in_sectors(user, math.prod(user.numbers("slice_sizes")))
    if position == 0 and user.kind in ("scatter", "dynamic-update-slice"):  # these work in place
        return 0
    return user.operands[position].n_bytes


def _written(result: _Instruction) -> float:
    result = _source(result)
    if result.kind == "tuple":
        return sum(map(_written, result.operands))
    if result.kind == "scatter":
        updates = result.operands[-1]
        return _in_sectors(updates, math.prod(updates.shape[i] for i in result.numbers("update_window_dims")))
    return result.operands[1].n_bytes if result.kind == "dynamic-update-slice" else result.n_bytes


def _fused_reads(fused: list[_Instruction]) -> Iterator[float]:
    """Each parameter is read once, however often it is used, but for what is gathered from it."""
    in_order: dict[int, float] = {}
    for user in fused:
        for position, operand in enumerate(map(_source, user.operands)):
            if position == 0 and user.kind == "gather":
                yield _read(user, 0)
            elif operand.kind == "parameter" and user.kind not in ("bitcast", "reshape"):
                in_order[id(operand)] = min(in_order.get(id(operand), 0) + _read(user, position), operand.n_bytes)
    yield from in_order.values()


def _operations(module: Module, instruction: _Instruction) -> float:
    kind, size = instruction.kind, instruction.size
    if kind.startswith("fusion"):
        return sum(_operations(module, inner) for inner in module[instruction.callees("calls")[0]])
    if summed := instruction.numbers("lhs_contracting_dim(?:s|ensions)"):
        return size * math.prod(instruction.operands[0].shape[i] for i in summed)
    if kind == "reduce-window":
        return size * math.prod(map(int, re.search(r"window=\{size=([\dx]+)", instruction.line)[1].split("x")))
    if kind == "sort":  # a bitonic network
        length = instruction.shape[instruction.numbers("dimensions")[0]]
        return size * len(instruction.operands) * math.log2(length) ** 2
    if kind == "custom-call" and re.search("cholesky|solver|triangular", instruction.line, re.I):
        return size * instruction.operands[0].shape[-1]
    if kind in ("reduce", "scatter", "dynamic-update-slice"):
        return instruction.operands[{"reduce": 0, "scatter": -1, "dynamic-update-slice": 1}[kind]].size
    return 0 if kind in _NO_ARITHMETIC else size * (_SLOW_OPERATION if kind in _SLOW else 1)


def _launch(module: Module, instruction: _Instruction) -> Work:
    if instruction.kind.endswith("-done"):  # joining a copy's stream counts as a launch of its own
        return Work(launches=1)
    if instruction.kind.startswith("fusion"):
        fused = module[instruction.callees("calls")[0]]
        root = next(inner for inner in fused if inner.line.lstrip().startswith("ROOT"))
        moved = sum(_fused_reads(fused)) + _written(root)
    else:
        moved = sum(_read(instruction, i) for i in range(len(instruction.operands))) + _written(instruction)
    return Work(launches=1, bytes_moved=moved, operations=_operations(module, instruction))


def work_of(text: str, n_calls: int, ticks: Mapping[str, int]) -> Work:
    """The work of all calls of a module, given how often its named loops and branches ran in them."""
    module = _parse(text)

    def ticks_of(instruction: _Instruction, part: int) -> int:
        innermost = max(re.findall(NAME_PATTERN, instruction.line), key=len, default="x")
        if innermost.endswith("x"):
            raise ValueError(f"a loop or a branch of the compiled program was not counted: {instruction.line:.300}")
        return ticks[f"{innermost}_{part}"]

    def add_up(computation: str, times: float) -> np.ndarray:
        total = np.zeros(len(Work._fields))
        for instruction in module[computation] if times else ():
            if instruction.kind == "while":
                (condition,), (body,) = map(instruction.callees, ("condition", "body"))
                if known := re.search(r'"known_trip_count":\{"n":"(\d+)"', instruction.line):
                    total += add_up(body, times * int(known[1]))
                else:
                    trips = ticks_of(instruction, 0)
                    total += add_up(body, trips) + add_up(condition, times + trips) + Work(waits=times + trips)
            elif instruction.kind == "conditional":
                attributes = "branch_computations", "false_computation", "true_computation"
                branches = [branch for attribute in attributes for branch in instruction.callees(attribute)]
                total += sum(add_up(branch, ticks_of(instruction, i)) for i, branch in enumerate(branches))
                total += Work(waits=times)
            elif instruction.kind == "call":
                total += add_up(instruction.callees("to_apply")[0], times)
            elif instruction.kind not in _NO_LAUNCH:
                total += times * np.array(_launch(module, instruction))
        return total

    return Work(*add_up(re.search(r"^ENTRY (%\S+)", text, re.M)[1], n_calls) + Work(waits=n_calls))
