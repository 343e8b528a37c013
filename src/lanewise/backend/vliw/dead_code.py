"""Drops the operations and the results that nothing needs.

Selection leaves them when a handler folds an argument into its own instruction.
"""

from __future__ import annotations

from lanewise.backend.vliw.mir import Node, Operation, Temp, Transfer, runs_of


def remove_dead_code(body: list[Node]) -> None:
    runs = list(runs_of(body))
    writers: dict[Temp, list[Operation]] = {}
    pending = [run.operations[-1] for run in runs if run.has_test]
    for run in runs:
        for operation in run.operations:
            if operation.writes:
                pending.append(operation)
            for temp in operation.results:
                writers.setdefault(temp, []).append(operation)
    needed: set[Operation] = set()
    used: set[Temp] = set()
    while pending:
        operation = pending.pop()
        if operation not in needed:
            needed.add(operation)
            for temp in operation.arguments:
                used.add(temp)
                pending += writers.pop(temp, ())
    for run in runs:
        run.operations = [operation for operation in run.operations if operation in needed]
        for operation in run.operations:
            if isinstance(operation, Transfer):
                for vector in operation.outputs:
                    vector.temps = [temp if temp in used else None for temp in vector.temps]
