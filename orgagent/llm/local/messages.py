"""Define the one-line JSON messages between orgagent and the process running the local model."""

import msgspec

from orgagent.llm.question import Answer, Question


class WorkerSettings(msgspec.Struct, frozen=True):
    """The worker's one argument."""

    model_file: str
    prefix_folder: str
    window: int  # tokens, for a prompt and its reply
    threads: int


class WorkerRequest(msgspec.Struct):
    """One question."""

    question: Question
    reply_tokens: int


class WorkerReply(msgspec.Struct):
    """The answer, or else why the worker cannot give any."""

    answer: Answer | None = None
    failure: str = ""
