"""What the emulator verifies besides results: waits, hazards, undefined values and barriers."""
