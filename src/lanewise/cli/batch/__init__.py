"""Runs `analyze` over whole trees: finding the jobs, caching them, and spreading them out."""
