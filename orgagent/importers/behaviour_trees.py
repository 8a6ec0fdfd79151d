"""Import behaviour trees from BehaviorTree.CPP files.

Each tree becomes a method (a reusable recipe for decomposing a task). The main tree also becomes a
task to start from.
"""

from orgagent.htn.model import Problem
from orgagent.importers.receipt import Receipt
from orgagent.importers.result import Import
from orgagent.importers.source import Source, XmlNode
from orgagent.importers.steps import plain
from orgagent.importers.tree_files import TreeFiles
from orgagent.importers.tree_nodes import TreeTranslator, TreeVariant


def import_trees(source: Source, root: XmlNode) -> Import:
    """Import a file of trees. If it names no main tree, each that is not called gets a task."""
    result = Import(plain(source.path.stem), Receipt("BehaviorTree.CPP"))
    files = TreeFiles(source, root, result.receipt)
    called = files.called()
    main = root.get("main_tree_to_execute")
    if main and main not in files.trees:
        raise source.error(f"there is no tree named {main!r}", "define it", root.line)
    if not files.trees:
        raise source.error("there is no tree", "define it", root.line)
    translator = TreeTranslator(files)
    for name in files.trees:
        if name == main or name not in called:
            goal = translator.goal_for(TreeVariant(name))
            if name == main or not main:
                result.problems.append(Problem(goal))
    result.methods = translator.translate()
    files.account_for_the_rest()
    return result
