"""The IR's text form, which docs/ir.md describes."""

from lanewise.ir.text.parser import parse_module
from lanewise.ir.text.printer import format_function, format_module
from lanewise.ir.text.tokens import HEADER

__all__ = ["HEADER", "format_function", "format_module", "parse_module"]
