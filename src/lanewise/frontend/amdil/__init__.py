"""AMD's intermediate language, as text: a reader of pixel and compute shaders, and a writer."""
