"""Small valid inputs for each target to start from. A function gives each input as a list of its parts."""

from collections.abc import Iterator, Sequence

# Bytes stand for themselves, and anything else for its JSON.
Seeds = Iterator[Sequence[object]]
