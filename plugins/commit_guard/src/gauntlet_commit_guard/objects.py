"""Reading many of git's objects with one process."""

import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path

_BATCH_BYTES = 32 * 1024 * 1024


def sizes(repository: Path, blobs: Collection[str]) -> dict[str, int]:
    listing = _cat_file(repository, "--batch-check=%(objectsize)", blobs)
    return dict(zip(blobs, map(int, listing.split()), strict=True))


def contents(repository: Path, blobs: dict[str, int]) -> Iterator[tuple[str, bytes]]:
    """Yield each blob with its content. `blobs` has their sizes, which bound the memory used."""
    for batch in _batches(blobs):
        output, position = _cat_file(repository, "--batch=", batch), 0
        for blob in batch:
            # A line break comes before and after each.
            yield blob, output[position + 1 : position + 1 + blobs[blob]]
            position += blobs[blob] + 2


def _batches(blobs: dict[str, int]) -> Iterator[list[str]]:
    batch, total = list[str](), 0
    for blob, size in blobs.items():
        if batch and total + size > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(blob)
        total += size
    if batch:
        yield batch


def _cat_file(repository: Path, option: str, blobs: Collection[str]) -> bytes:
    names = "".join(f"{blob}\n" for blob in blobs).encode()
    command = ["git", "cat-file", option]
    return subprocess.run(
        command, cwd=repository, input=names, capture_output=True, check=True
    ).stdout
