"""Generated from the Rust catalog by `make generate`. Do not edit."""

# Each source has a class of its own so far.
__all__: list[str] = []
