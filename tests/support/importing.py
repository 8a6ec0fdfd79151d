"""Imports, taken up again from the Org text that a user gets."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from orgagent.htn.fields import PROBLEM_FIELDS, read_fields
from orgagent.htn.library import Library
from orgagent.htn.method_reader import method_headlines, org_file, read_method
from orgagent.htn.model import Problem
from orgagent.importers.files import import_files
from tests.support import DATA


def public(*patterns):
    found = (
        (path for pattern in patterns for path in sorted(DATA.glob(f"data/{pattern}")))
        if DATA
        else ()
    )
    return [
        pytest.param(path, id="/".join(path.parts[-3:]))
        for path in found
        if "domain" not in path.name
    ]


def read_methods(file):
    return [read_method(node) for node in method_headlines(file)]


def posed(*paths):
    """The library and the first problem."""
    (result,) = import_files(list(map(Path, paths)))
    file = org_file(result.org)
    task = next(node for node in file.root.subtree if node.status)
    methods = [replace(method, scope="") for method in read_methods(file)]
    return Library.of(methods), Problem(task.name, **read_fields(task, PROBLEM_FIELDS))


def bpmn(nodes, flows, extra=""):
    """`nodes` gives each id its kind.

    A flow is a source, a target and maybe a label, where `else` is the default.
    """
    defaults = {
        flow[0]: f' default="f{n}"' for n, flow in enumerate(flows) if flow[2:] == ("else",)
    }
    parts = []
    for key, kind in nodes.items():
        ends = [f"<incoming>f{n}</incoming>" for n, flow in enumerate(flows) if flow[1] == key]
        ends += [f"<outgoing>f{n}</outgoing>" for n, flow in enumerate(flows) if flow[0] == key]
        parts.append(
            f'<{kind} id="{key}" name="{key}"{defaults.get(key, "")}>{"".join(ends)}</{kind}>'
        )
    for number, (source, target, *label) in enumerate(flows):
        named = f' name="{label[0]}"' if label else ""
        parts.append(
            f'<sequenceFlow id="f{number}" sourceRef="{source}" targetRef="{target}"{named}/>'
        )
    return (
        '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" '
        'id="d" targetNamespace="urn:test">\n'
        + "\n".join(
            [
                '<process id="p" name="Process" isExecutable="true">',
                *parts,
                extra,
                "</process></definitions>",
            ]
        )
    )


def random_process(rng, depth=3, not_in_loops=""):
    """Blocks inside blocks: sequences, the three kinds of choice, and loops."""
    nodes, flows = {"start": "startEvent", "end": "endEvent"}, []

    def add(kind):
        nodes[key := f"{kind[0]}{len(nodes)}"] = kind
        return key

    def block(depth, looping=False):
        kinds = ["sequence", "sequence", "exclusive", "parallel", "inclusive", "loop"]
        kind = (
            rng.choice([each for each in kinds if not (looping and each == not_in_loops)])
            if depth
            else ""
        )
        if not kind:
            return (task := add("task")), task
        if kind == "sequence":
            one, other = block(depth - 1, looping), block(rng.randrange(depth), looping)
            flows.append((one[1], other[0]))
            return one[0], other[1]
        first, last = (add(f"{'exclusive' if kind == 'loop' else kind}Gateway") for _ in "ab")
        if kind == "loop":
            body, following = block(depth - 1, True), add("task")
            flows.extend(
                [(first, body[0]), (body[1], last), (last, following, "a"), (last, first, "b")]
            )
            return first, following
        for label in ("a", "b", "else")[: 3 if kind == "inclusive" else rng.randint(2, 3)]:
            branch = block(rng.randrange(depth), looping)
            flows.extend([(first, branch[0], *[label] * (kind != "parallel")), (branch[1], last)])
        return first, last

    first, last = block(depth)
    return nodes, [("start", first), *flows, (last, "end")]


def tree(body, others=""):
    main = f'<BehaviorTree ID="Main">\n{body}\n</BehaviorTree>'
    return f'<root BTCPP_format="4" main_tree_to_execute="Main">\n{main}{others}</root>'


_WORKER = """echo "$ORGAGENT_TITLE" >> trace
said=$(grep -F -- "|$ORGAGENT_TITLE|$(grep -cFx -- "$ORGAGENT_TITLE" trace)|" script |
  sed 's/.*|//')
echo "$said"
[ "$said" != fail ]
"""


def carried_out(cli, source, script, *flags):
    """Import, decompose and work.

    `script` gives, by title, what each run says. Returns the runs and the report.
    """
    lines = (
        f"|{title}|{n}|{said}\n" for title, runs in script.items() for n, said in enumerate(runs, 1)
    )
    Path("script").write_text("".join(lines))
    Path("trace").write_text("")
    Path("worker.sh").write_text(_WORKER)
    text = cli("import", source, *(flags or ("--bind", "*=scripted", "--verify", "*=ok"))).out
    Path("plan.org").write_text(text)
    task = f"plan.org:{text[: text.index('** TODO')].count(chr(10)) + 1}"
    cli("decompose", "plan.org", "--task", task, "--apply")
    report = cli.json(
        "work",
        "plan.org",
        "--task",
        task,
        "--worker",
        "scripted=sh worker.sh",
        "--check",
        "ok=true",
        code=None,
    )
    return Path("trace").read_text().splitlines(), report
