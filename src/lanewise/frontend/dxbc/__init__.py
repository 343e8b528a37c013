"""Direct3D's compiled shaders: the container, and the bytecode of shader models 4 and 5."""
