"""Run `import` on files: detect each one's notation, and pair problems with their domains.

This is the entry point of the importers. Problems and domains are meant as in PDDL.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from orgagent.importers.beads import import_beads
from orgagent.importers.behaviour_trees import import_trees
from orgagent.importers.bpmn import import_bpmn
from orgagent.importers.bpmn_extras import NAMESPACE
from orgagent.importers.forms import has_head
from orgagent.importers.golog import Golog
from orgagent.importers.hddl import Hddl
from orgagent.importers.receipt import Receipt, ReceiptWriter
from orgagent.importers.result import Import
from orgagent.importers.source import Form, Source, read_forms, read_source, read_xml
from orgagent.importers.steps import Names
from orgagent.importers.task_master import import_task_master, task_lists

_KNOWN = (
    "import reads beads, Task Master, BPMN 2.0, BehaviorTree.CPP, HDDL, PDDL and Golog "
    "(see docs/import.md)"
)


class _Definition(NamedTuple):
    """A file's `(define (KIND NAME) ...)` form."""

    source: Source
    form: Form
    kind: str
    name: str

    def sections(self, *heads: str) -> list[Form]:
        return [item for item in self.form if isinstance(item, Form) and item.head in heads]


def import_files(paths: Sequence[Path]) -> list[Import]:
    """One import for each file, but one for a domain together with its problems."""
    imports: dict[Path, Import | None] = {}
    definitions = []
    for path in {path.resolve(): path for path in paths}.values():
        source = read_source(path)
        if source.is_xml:
            imports[path] = _import_xml(source)
        elif source.text.lstrip().startswith("{"):
            imports[path] = _import_json(source)
        else:
            imports[path] = None  # holds its place in the order
            definitions.append(_definition(source))
    domains = {each.source.path.resolve(): each for each in definitions if each.kind == "domain"}
    problems: dict[Path, list[_Definition]] = {}
    for each in definitions:
        if each.kind == "program":
            imports[each.source.path] = _import_program(each)
        elif each.kind == "problem":
            problems.setdefault(_domain_of(each, domains), []).append(each)
    for path, domain in domains.items():
        imports[domain.source.path] = _import_domain(domain, problems.get(path, []))
    return [each for each in imports.values() if each]


def _import_json(source: Source) -> Import:
    if lists := task_lists(source):
        return import_task_master(source, lists)
    if source.text.lstrip().partition("\n")[0].rstrip().endswith("}"):
        return import_beads(source)
    raise source.error("this JSON is broken, or is not a known notation", _KNOWN)


def _import_xml(source: Source) -> Import:
    root = read_xml(source)
    if root.tag == f"{NAMESPACE}definitions":
        return import_bpmn(source, root)
    if root.tag == "root":
        return import_trees(source, root)
    raise source.error(
        f"XML that starts with <{root.kind[:40]}> is not a known notation", _KNOWN, root.line
    )


def _first_code(text: str) -> str:
    """Return the first line that is more than a comment."""
    for line in text.splitlines():
        if code := line.partition(";")[0].strip():
            return code
    return ""


def _definition(source: Source) -> _Definition:
    """Find the one definition in a file of s-expressions."""
    start = _first_code(source.text)
    if not start:
        raise source.error("the file is empty", _KNOWN)
    if not start.startswith("("):
        raise source.error("this is not a known notation", _KNOWN)
    forms = [form for form in read_forms(source) if not has_head(form, "in-package")]
    match forms:
        case [Form(["define", ["domain" | "problem" | "program" as kind, str(name)], *_]) as form]:
            return _Definition(source, form, str(kind), name)
    raise source.error(
        "expected one (define (domain NAME) ...), or the same with `problem` or `program`", _KNOWN
    )


def _domain_of(problem: _Definition, domains: dict[Path, _Definition]) -> Path:
    """Find a problem's domain, and add it to `domains` if the user did not name its file.

    The names in published problems are often wrong, so a domain file beside it comes first.
    """
    path = problem.source.path
    beside = [
        path.with_name(f"{stem}{path.suffix}").resolve()
        for stem in (f"{path.stem}-domain", "domain")
    ]
    for key in beside:
        if key in domains:
            return key
    for key, domain in domains.items():
        if any(domain.name in section[1:] for section in problem.sections(":domain")):
            return key
    for key in filter(Path.is_file, beside):
        found = _definition(read_source(key))
        if found.kind == "domain":
            domains[key] = found
            return key
    if len(domains) != 1:
        raise problem.source.error(
            "the domain of this problem is missing", "name its file as well", problem.form.line
        )
    return next(iter(domains))


def _import_domain(domain: _Definition, problems: Sequence[_Definition]) -> Import:
    """Import a domain's methods, with a task for each of its problems."""
    has_network = any(problem.sections(":htn") for problem in problems)
    hierarchical = has_network or domain.sections(":task", ":method")
    result = Import(domain.name, Receipt("HDDL" if hierarchical else "PDDL 2.1"))
    reader = Hddl(ReceiptWriter(result.receipt, domain.source))
    goals = Names()
    reader.read_domain(domain.form)
    constants = reader.objects
    types = reader.types
    for problem in problems:
        reader.receipt = ReceiptWriter(result.receipt, problem.source)
        # Each problem starts from the domain's declarations, without those of other problems.
        reader.objects = dict(constants)
        reader.types = dict(types)
        goal = goals.fresh(f"Problem: {problem.name}", "-")
        result.problems.append(reader.read_problem(problem.form, goal))
    if not problems:
        # Types and constants are stated by a task, so one is needed to hold them.
        result.problems.append(reader.problem(f"State a problem of {domain.name}", ()))
    result.methods = reader.methods
    return result


def _import_program(program: _Definition) -> Import:
    result = Import(program.name, Receipt("Golog"))
    reader = Golog(ReceiptWriter(result.receipt, program.source))
    result.problems.append(reader.read_program(program.form, f"Program: {program.name}"))
    result.methods = reader.methods
    return result
