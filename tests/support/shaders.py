"""Small shaders for tests of the front end, compiled and run through the public API."""

import numpy as np

import lanewise

LANES = 64
EXTENSIONS = (
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_atomic_int64",
    "EXT_shader_subgroup_extended_types_int16",
    "EXT_shader_subgroup_extended_types_int64",
    "EXT_nonuniform_qualifier",
    "EXT_buffer_reference2",
    "EXT_scalar_block_layout",
    *(
        f"KHR_shader_subgroup_{name}"
        for name in (
            "vote",
            "arithmetic",
            "ballot",
            "shuffle",
            "shuffle_relative",
            "clustered",
            "quad",
        )
    ),
)
GLSL_TYPES = {"float32": "float", "float64": "double", "int32": "int", "uint32": "uint"}


def glsl(declarations, body, lanes=LANES):
    """A compute shader in which `i` is the lane's global index."""
    extensions = "".join(f"#extension GL_{name} : require\n" for name in EXTENSIONS)
    return (
        f"#version 460\n{extensions}layout(local_size_x = {lanes}) in;\n{declarations}\n"
        f"void main() {{ uint i = gl_GlobalInvocationID.x;\n{body}\n}}\n"
    )


def glsl_type(dtype):
    name = np.dtype(dtype).name
    return GLSL_TYPES.get(name, f"{name}_t")


def evaluate(expressions, inputs, dtype, declarations="", **options):
    """Each GLSL expression's value in each lane. `inputs` has an array for each variable."""
    result = glsl_type(dtype)
    declarations += f"\nbuffer Results {{ {result} results[][{LANES}]; }};\n"
    body = ""
    for name, values in inputs.items():
        kind = glsl_type(values.dtype)
        declarations += f"readonly buffer In_{name} {{ {kind} all_{name}[]; }};\n"
        body += f"{kind} {name} = all_{name}[i];\n"
    body += "".join(f"results[{n}][i] = {result}({text});\n" for n, text in enumerate(expressions))
    results = np.zeros((len(expressions), LANES), dtype)
    bindings = {f"In_{name}": values for name, values in inputs.items()}
    lanewise.compile(glsl(declarations, body), **options).run({**bindings, "Results": results})
    return dict(zip(expressions, results, strict=True))
