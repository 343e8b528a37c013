"""What DXBC and AMD IL share: typeless four-component registers and structured control flow.

A reader decodes its input into a `program.Program`, and `translate.translate` makes IR of that.
Instructions go by DXBC's names; a reader may bring more of its own.
"""
