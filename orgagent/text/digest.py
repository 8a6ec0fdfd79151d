"""Short fingerprints of text. Journals and Org files store them, so the recipe is fixed."""

from hashlib import blake2b


def digest(*parts: str, length: int = 16) -> str:
    """A hash of the parts, as `length` hexadecimal digits."""
    data = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(data, digest_size=length // 2).hexdigest()
