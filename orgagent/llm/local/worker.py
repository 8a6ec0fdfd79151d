"""The child process that holds the model: it reads requests and writes replies.

llama.cpp may abort, run out of memory or compute for minutes. In a process of its own it can be
killed, and its memory is really freed.
"""

import os
import queue
import sys
import threading

import msgspec

from orgagent.llm.local.engine import Engine
from orgagent.llm.local.messages import WorkerReply, WorkerRequest, WorkerSettings


def main() -> None:
    """Answer requests until the parent closes the pipe or dies."""
    settings = msgspec.json.decode(sys.argv[1], type=WorkerSettings)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is not a reply
    os.umask(0o077)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    try:
        engine = Engine(settings)
    except ValueError as error:
        replies.write(msgspec.json.encode(WorkerReply(failure=str(error))) + b"\n")
        os._exit(1)
    while True:
        request = msgspec.json.decode(requests.get(), type=WorkerRequest)
        answer = engine.answer(request.question, request.reply_tokens)
        replies.write(msgspec.json.encode(WorkerReply(answer)) + b"\n")


def _read_requests(requests: queue.SimpleQueue[bytes]) -> None:
    """Pass lines on, and end the process with its input, even in the middle of a reply."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
        for line in lines:
            requests.put(line)
    os._exit(0)


if __name__ == "__main__":
    main()
