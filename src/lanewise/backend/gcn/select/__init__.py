"""Instruction selection: from prepared IR to machine IR, with EXEC masks in place.

One forward pass gives every IR instruction its code. A handler may look through an argument and
absorb it; the argument's own code then dies unless something else needs it.
"""
