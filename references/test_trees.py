"""Imported behaviour trees under `work`, beside BehaviorTree.CPP with the same outcomes."""

import random
from collections import Counter
from xml.etree import ElementTree

import pytest
from behaviortreepy import BehaviorTreeFactory, NodeStatus

from orgagent.importers.files import import_files
from tests.support.importing import carried_out, public, tree

RUNS = 100  # of one action, at most


def ticked(texts, main, outcomes):
    """The actions that ran, and whether the tree succeeded."""
    factory, trace, counts = BehaviorTreeFactory(), [], Counter()

    def action(name):
        def tick(_):
            trace.append(name)
            counts[name] += 1
            return NodeStatus.SUCCESS if outcomes[name][counts[name] - 1] else NodeStatus.FAILURE

        return tick

    for name in outcomes:
        factory.register_simple_action(name, action(name))
    for text in texts:
        factory.register_behavior_tree_from_text(text)
    return trace, factory.create_tree(main).tick_while_running(0) == NodeStatus.SUCCESS


def worked(cli, path, outcomes):
    script = {name: ["ok" if each else "fail" for each in runs] for name, runs in outcomes.items()}
    script |= {
        f"Not {name}": ["fail" if each else "ok" for each in runs]
        for name, runs in outcomes.items()
    }
    script |= {
        f"Decide: {name}": ["yes" if each else "no" for each in runs]
        for name, runs in outcomes.items()
    }
    trace, report = carried_out(cli, path, script | {"Fail": ["fail"] * RUNS})
    return [title.split()[-1] for title in trace if title != "Fail"], report["finished"]


def random_tree(rng, names, others, depth=3):
    def part():
        return random_tree(rng, names, others, rng.choice([depth - 1, depth - 1, 0]))

    def leaf():
        names.append(f"A{len(names)}")
        return f"<{names[-1]}/>"

    kinds = [
        *["Sequence", "Fallback"] * 3,
        "Retry",
        "Retry",
        "Repeat",
        "Inverter",
        "Force",
        "If",
        "SubTree",
    ]
    match rng.choice(kinds) if depth else None:
        case "Sequence" | "Fallback" as kind:
            return f"<{kind}>{''.join(part() for _ in range(rng.randint(2, 3)))}</{kind}>"
        case "Retry":
            return (
                f'<RetryUntilSuccessful num_attempts="{rng.randint(2, 3)}">'
                f"{part()}</RetryUntilSuccessful>"
            )
        case "Repeat":
            return f'<Repeat num_cycles="2">{part()}</Repeat>'
        case "Inverter":
            return f"<Inverter>{part()}</Inverter>"
        case "Force":
            kind = rng.choice(["ForceSuccess", "ForceFailure"])
            return f"<{kind}>{part()}</{kind}>"
        case "If":
            return (
                f"<IfThenElse>{leaf()}"
                f"{''.join(part() for _ in range(rng.randint(1, 2)))}</IfThenElse>"
            )
        case "SubTree":
            body = part()
            others.append(f'<BehaviorTree ID="T{len(others)}">{body}</BehaviorTree>')
            return f'<SubTree ID="T{len(others) - 1}"/>'
    return leaf() if rng.random() < 0.9 else rng.choice(["<AlwaysSuccess/>", "<AlwaysFailure/>"])


@pytest.mark.parametrize("seed", range(100))
def test_random_trees(cli, write, seed):
    rng, names, others = random.Random(seed), [], []
    text = tree(random_tree(rng, names, others), "".join(others))
    outcomes = {name: [rng.random() < 0.55 for _ in range(RUNS)] for name in names}
    assert worked(cli, write(text, "tree.xml"), outcomes) == ticked([text], "Main", outcomes), text


@pytest.mark.parametrize(
    "path",
    [each for each in public("bt/**/*.xml") if import_files(each.values)[0].receipt.runnable],
)
@pytest.mark.parametrize("chance", [1, 0.7])
def test_public_trees(cli, path, chance):
    (result,) = import_files([path])
    roots = [ElementTree.parse(origin.file).getroot() for origin in result.receipt.sources]
    trees = [each.get("ID") for root in roots for each in root.iter("BehaviorTree")]
    names = set()
    # The stubs take no ports.
    # Sleep is a stub too, and version 4 wants a subtree to be called as one.
    for root in roots:
        root[:], root.attrib = root.findall("BehaviorTree"), {"BTCPP_format": "4"}
        for leaf in (
            each
            for each in root.iter()
            if not len(each) and each.tag not in ("SubTree", "AlwaysSuccess")
        ):
            name = leaf.get("ID", leaf.tag).replace("Sleep", "Nap")
            leaf.tag, leaf.attrib = ("SubTree", {"ID": name}) if name in trees else (name, {})
            names |= {name} - set(trees)
    rng = random.Random(path.name)
    outcomes = {name: [rng.random() < chance for _ in range(RUNS)] for name in sorted(names)}
    texts = [ElementTree.tostring(root, encoding="unicode") for root in roots]
    trace, succeeded = ticked(texts, result.problems[0].goal, outcomes)
    ours = worked(
        cli, path, {name.replace("Nap", "Sleep"): runs for name, runs in outcomes.items()}
    )
    assert ours == ([name.replace("Nap", "Sleep") for name in trace], succeeded)
