"""HSA code objects: ELF, kernel descriptors and metadata, read and written."""
