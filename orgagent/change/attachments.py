"""Find an entry's org-attach folder from its ID, so that edits can keep its attachments."""

import os

from orgagent.plan.task import Task

_USUAL_BASE = "data/"


def folder_by_id(task: Task) -> str | None:
    """As `org-attach-dir-from-id`: the first that exists of the folders that its ID can name.

    Unless it is absolute, the result is relative to the folder of the entry's file.
    """
    identifier = task.id
    if not identifier:
        return None
    names = [f"{identifier[:cut]}/{identifier[cut:]}" for cut in (2, 6) if len(identifier) > cut]
    names.append(f"__/{identifier[0]}/{identifier}")
    bases = (task.file.settings.defaults.attach_id_dir, _USUAL_BASE)
    folders = [f"{base.rstrip('/')}/{name}" for name in names for base in bases]
    for folder in folders:
        # Path raises on an unknown user, and on a name that is too long.
        path = task.file.path.parent / os.path.expanduser(folder)  # noqa: PTH111
        if os.path.isdir(path):  # noqa: PTH112
            return folder
    has_attachments = "ATTACH" in task.tags or "attachment:" in task.text
    return folders[0] if has_attachments else None
