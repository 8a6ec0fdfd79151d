"""Compute short hashes of text, to identify tasks and detect changes.

They are stored in orgagent's database and in Org files, so the algorithm must not change.
"""

from hashlib import blake2b


def digest(*parts: str, length: int = 16) -> str:
    """A hash of the parts, as `length` hexadecimal digits."""
    data = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(data, digest_size=length // 2).hexdigest()
