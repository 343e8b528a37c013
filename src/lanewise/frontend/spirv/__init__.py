"""Reads SPIR-V 1.0 to 1.6 for Vulkan into IR."""
