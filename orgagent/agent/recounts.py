"""Keep the statistics cookies above a milestone right when it is reached or reopened."""

from collections.abc import Iterable, Iterator

from orgagent.api import Proposal, RefreshCookies, Task, propose, ref
from orgagent.org.cookies import counts_recursively, wrong_cookies


def headlines_counting(changed: Iterable[Task]) -> list[Task]:
    """Return the headlines whose cookies count one of these tasks, and the tasks' own."""
    found: dict[Task, None] = {}
    for task in changed:
        for node in task.lineage():
            counts_it = task.keyword and (node is task.parent or counts_recursively(node))
            counts_its_subtasks = node is task and task.tasks_below
            if node.level and (counts_it or counts_its_subtasks):
                found[node] = None
    return list(found)


def propose_recounts(tasks: Iterable[Task]) -> Iterator[Proposal]:
    """Propose to correct the cookies in these headlines, where Org would keep them itself."""
    for task in tasks:
        if task.is_protected or not task.file.settings.defaults.provide_todo_statistics:
            continue
        headline = task.text.partition("\n")[0]
        corrected = [
            cookie.new
            for cookie in wrong_cookies(task)
            if cookie.start < len(headline) and not cookie.doubtful
        ]
        if corrected:
            reason = f"cookie {' '.join(corrected)}"
            operation = RefreshCookies(ref(task, "nothing"), only_headline=True)
            yield propose("recount", task, reason, [operation], basis=reason, skill="audit")
