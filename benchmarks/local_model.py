"""One narrow question to the local model in a new process, beside llama-cpp-python's own chat.

ORGAGENT_TEST_GGUF names the model. Both get one thread and the same prompt.
"""

import os
import sys
from pathlib import Path

from benchmarks.measure import once, row

PROMPT = """import os
file = os.environ["ORGAGENT_TEST_GGUF"]
instructions = "Say whether the task is done or open, going by its note."
examples = [
    (f"Task: Paint wall {number}. Note: {note}", label)
    for number in range(8)
    for note, label in (("finished it on Sunday", "done"), ("still need a brush", "open"))
]
text = "Task: Pay the tax. Note: the form has not come yet"
"""
OURS = f"""{PROMPT}
from orgagent.agent.session import Session
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace
config = Config(model="local/" + file, model_threads=1)
model = Session(config, Workspace(config)).model(cached=False)
model.choose(instructions, text, ["done", "open"], examples)
"""
THEIRS = f"""{PROMPT}
from llama_cpp import Llama
messages = [dict(role="system", content=instructions)]
for question, label in examples:
    messages += [dict(role="user", content=question), dict(role="assistant", content=label)]
messages.append(dict(role="user", content=text))
llama = Llama(file, n_ctx=5500, n_threads=1, n_threads_batch=1, verbose=False)
llama.create_chat_completion(messages, temperature=0, max_tokens=2)
"""


def local_model(folder: Path) -> None:
    if not os.environ.get("ORGAGENT_TEST_GGUF"):
        return
    once([sys.executable, "-c", OURS])  # saves the state after the examples
    ours = once([sys.executable, "-c", OURS])._replace(megabytes=0)  # the model is in a child
    theirs = once([sys.executable, "-c", THEIRS])
    row("the local model, a choice after 16 examples", ours, "llama-cpp-python's chat", theirs)


BENCHMARKS = (local_model,)
