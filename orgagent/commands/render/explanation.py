"""Print the answer of `why`: each sentence with the source that it rests on."""

from orgagent.commands.render.display import Display, Part
from orgagent.plan.explanation import Sentence


def show_sentences(out: Display, sentences: list[Sentence], indent: str = "") -> None:
    """Write each sentence after a link to its place, and before its other sources."""
    for sentence in sentences:
        link: Part = ""
        other_sources = []
        for source in sentence.sources:
            if source.file:
                link = out.place(source.file, source.line or 1)  # line 0 is the whole file
            elif source.change:
                other_sources.append(f"change {source.change}")
            else:
                other_sources.append(f"rule: {source.rule}")
        style = "bold" if sentence.move == "closure" else ""
        parts = [indent, link, (style, sentence.text)]
        if other_sources:
            parts.append(("dim", f"  ({'; '.join(other_sources)})"))
        out.line(*parts)
