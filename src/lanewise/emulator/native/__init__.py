"""The native executor: machine code becomes vector code for the host, through LLVM.

The modules here serve any architecture. Each architecture's translation is a package below.
"""

from lanewise.emulator.native import floats, lanes, operations

__all__ = ["floats", "lanes", "operations"]  # They teach `Value` the vector interface.
