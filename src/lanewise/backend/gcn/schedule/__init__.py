"""Instruction scheduling: for registers and memory latency before allocation, for the ALU after."""
