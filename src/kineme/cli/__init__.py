"""The `kineme` command. Each module parses its arguments, calls the library, and prints."""
