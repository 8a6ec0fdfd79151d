"""`import`: translate procedures from other notations into Org. It prints, and writes no file."""

from pathlib import Path
from typing import Annotated, Any

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Request, Result, flag
from orgagent.errors import OrgagentError


class Imported(Result):
    """The Org text of all the files, and a `Receipt` for each import."""

    org: str
    receipts: list[Any]

    def show(self, out: Display, request: Any) -> None:
        for line in self.org.splitlines():
            style = "bold" if line.startswith("*") else ""
            out.line((style, line))


class ImportRequest(Request, frozen=True, kw_only=True):
    """The flags of `import`. Its paths are the files to translate, and not Org files."""

    bind: Annotated[
        tuple[str, ...],
        flag(
            "Give the steps of an imported action or role (* for all) to a worker.", "NAME=WORKER"
        ),
    ] = ()
    verify: Annotated[tuple[str, ...], flag("Give them a check.", "NAME=CHECK")] = ()


def import_(session: Session, request: ImportRequest) -> Imported:
    """Print beads, Task Master, BPMN, behaviour trees, PDDL or Golog as Org.

    Each import starts with a receipt of what was kept, weakened or not supported. A planning
    problem takes its domain from the other files named, or from the domain file beside it.
    """
    from orgagent.importers.bound_names import bind
    from orgagent.importers.files import import_files

    if not request.paths:
        raise OrgagentError("there is nothing to import", "name a file")
    imports = import_files([Path(path) for path in request.paths])
    bind(imports, request.bind, "ACTION")
    bind(imports, request.verify, "VERIFY")

    result = Imported(org="", receipts=[])
    for each in imports:
        receipt = each.receipt
        result.org += each.org
        result.receipts.append(receipt)
        if not receipt.runnable:
            problem = f"readable but not runnable, for want of: {receipt.losses}"
            result.warnings.append(f"{receipt.sources[0].file}: {problem}")
    return result
