"""How many stars lie between a headline and its children."""

from orgagent.org.settings import Settings


def level_step(settings: Settings) -> int:
    """Two under `org-odd-levels-only`, and else one."""
    for word in reversed(settings.startup):
        if word in ("odd", "oddeven"):
            return 2 if word == "odd" else 1
    return 2 if settings.defaults.odd_levels_only else 1
