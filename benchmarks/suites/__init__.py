"""One runnable module per subject."""
