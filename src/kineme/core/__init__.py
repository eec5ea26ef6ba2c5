"""Records, errors and conventions that every stage shares."""
