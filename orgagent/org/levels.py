"""Work out how many more stars a child headline has than its parent."""

from orgagent.org.settings import Settings


def level_step(settings: Settings) -> int:
    """Two under `org-odd-levels-only`, and else one."""
    return 2 if settings.option("odd_levels_only") else 1
