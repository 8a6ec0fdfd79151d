"""Load the trees of a BehaviorTree.CPP file and of the files that it includes."""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from orgagent.importers.receipt import Receipt, ReceiptWriter
from orgagent.importers.source import (
    MAX_BYTES,
    MAX_MEGABYTES,
    Source,
    XmlNode,
    read_source,
    read_xml,
)

MOST_FILES = 200

SUBTREES = ("SubTree", "SubTreePlus")
SEQUENCES_WITH_MEMORY = ("SequenceWithMemory", "SequenceStar")
SEQUENCES = ("Sequence", "AsyncSequence", *SEQUENCES_WITH_MEMORY)


class TreeElement(NamedTuple):
    """A file's root or a tree, with the receipt writer of its file."""

    node: XmlNode
    receipt: ReceiptWriter


class TreeFiles:
    """All the trees of one import, by name."""

    def __init__(self, source: Source, root: XmlNode, receipt: Receipt) -> None:
        self.trees: dict[str, TreeElement] = {}
        self._source = source
        self._receipt = receipt
        self._files = [TreeElement(root, ReceiptWriter(receipt, source))]
        self._paths = {source.path.resolve()}
        self._size = len(source.text)
        for file in self._files:  # it grows as includes are met
            file.receipt.keep(file.node)
            for node in file.node.children:
                if node.kind == "BehaviorTree":
                    self._add_tree(node, file.receipt)
                elif node.kind == "include":
                    self._include(node, file.receipt)

    def _add_tree(self, node: XmlNode, receipt: ReceiptWriter) -> None:
        receipt.keep(node)
        name = node.get("ID") or receipt.source.path.stem
        if name in self.trees:
            cause = f"the tree {name!r} is defined twice"
            raise receipt.source.error(cause, "rename one", node.line)
        self.trees[name] = TreeElement(node, receipt)

    def _include(self, node: XmlNode, receipt: ReceiptWriter) -> None:
        """Queue an included file once, within the limits on the number and size of files."""
        if node.get("ros_pkg"):
            receipt.lose(node, "ROS packages are not searched")
            return
        receipt.keep(node)
        path = receipt.source.path.parent / node.get("path", "")
        if not path.is_file():
            raise receipt.source.error(f"the included file {path} is not there", line=node.line)
        path = path.resolve()
        if path in self._paths:
            return
        self._paths.add(path)
        source = read_source(path)
        self._size += len(source.text)
        if len(self._paths) > MOST_FILES or self._size > MAX_BYTES:
            limit = f"{MOST_FILES} files or {MAX_MEGABYTES} MB"
            raise self._source.error(f"its includes pass the limit of {limit}")
        root = read_xml(source)
        if root.kind != "root":
            raise source.error("this included file holds no behaviour trees")
        self._files.append(TreeElement(root, ReceiptWriter(self._receipt, source)))

    def callee(self, node: XmlNode) -> str | None:
        """Return the tree that a leaf calls, as a SubTree or by having its name as a tag."""
        if len(node) or node.kind in ("BehaviorTree", *SEQUENCES):
            return None
        name = node.get("ID") if node.kind in SUBTREES else node.kind
        return name if name in self.trees else None

    def called(self) -> set[str]:
        """Return the trees that others call. Recursion is refused."""
        calls = {}
        for name, tree in self.trees.items():
            calls[name] = set(filter(None, map(self.callee, tree.node.subtree)))
        try:
            TopologicalSorter(calls).prepare()
        except CycleError as error:
            _, cycle = error.args
            node, receipt = self.trees[cycle[0]]
            cause = "this tree contains itself"
            raise receipt.source.error(cause, "remove the recursion", node.line) from None
        return set().union(*calls.values())

    def account_for_the_rest(self) -> None:
        """Give a verdict on each element that has none. An unknown one counts as a loss."""
        for root, receipt in self._files:
            for node in receipt.unaccounted(root):
                if node.kind == "TreeNodesModel":
                    receipt.skip(node, "it describes nodes for an editor", whole=True)
                else:
                    receipt.lose(node, "this element is not known", whole=True)
