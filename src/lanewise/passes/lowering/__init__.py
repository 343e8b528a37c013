"""Expansions of the ops that the hardware lacks. `passes.lower_arithmetic` applies them."""
