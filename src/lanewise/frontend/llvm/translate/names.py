"""Names of source variables, as far as clang's names for its values tell them."""

from __future__ import annotations

import re

from lanewise.ir.nodes import Inst, Value

_TEMPORARY = re.compile(r"(retval|tmp|coerce)\d*|.*\..*")


def variable_name(alloca: str) -> str:
    """Empty for one of clang's own temporaries."""
    name = alloca.removesuffix(".addr")
    return "" if _TEMPORARY.fullmatch(name) else name


def global_name(symbol: str) -> str:
    """Without Microsoft's mangling, or the name of the kernel that clang puts in front."""
    mangled = re.match(r"\x01\?(\w+)@", symbol)
    return mangled[1] if mangled else re.sub(r"^\w+\.(?=[A-Za-z_]\w*$)", "", symbol)


def name_parts(parts: list[Value], name: str) -> list[Value]:
    for part in parts:
        if isinstance(part, Inst) and not part.name:
            part.name = name
    return parts
