"""The emulator for R600, R700, Evergreen and Cayman."""
