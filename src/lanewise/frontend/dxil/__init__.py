"""DXIL: LLVM 3.7 bitcode with Direct3D's operations as calls, and its interface as metadata."""
