"""Coverage-guided fuzzing of every reader that Lanewise has of its own."""
