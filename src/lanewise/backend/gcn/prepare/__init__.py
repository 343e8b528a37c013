"""IR passes that leave only what instruction selection takes."""
