"""Short fingerprints. Journals and Org files store them, so the recipe is fixed."""

from hashlib import blake2b


def digest(*parts: str, length: int = 16) -> str:
    return blake2b(
        "\0".join(parts).encode(errors="surrogatepass"), digest_size=length // 2
    ).hexdigest()
