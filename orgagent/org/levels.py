"""How many stars lie between a headline and its children."""

from orgagent.org.settings import Settings


def level_step(settings: Settings) -> int:
    """Two under `org-odd-levels-only`, and else one."""
    return 2 if settings.option("odd_levels_only") else 1
