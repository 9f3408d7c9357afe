"""One tick: it owns the time line, the verdict and the saving, and knows no rule by name."""
