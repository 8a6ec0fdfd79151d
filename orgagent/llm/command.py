"""Query a language model by running a command that reads the prompt and prints the reply.

This is the backend of `--model command/NAME`. A plan's text is untrusted, and some of these
commands are agents. So each runs in an empty folder, and the built-in command lines switch off the
agent's tools, servers and hooks.
"""

import os
import re
import shlex
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable, OrgagentError
from orgagent.llm.question import POLL_SECONDS, Answer, Backend, Call, Question
from orgagent.llm.settings import ModelSettings
from orgagent.text.tokens import count_tokens

_CODEX_FEATURES = (
    "shell_tool unified_exec code_mode_host view_image image_generation browser_use computer_use "
    "apps plugins hooks multi_agent"
)
SHIPPED_COMMANDS = {
    # Without that variable, `@FILE` in a prompt sends the file, even with no tools.
    "claude": (
        "CLAUDE_CODE_DISABLE_ATTACHMENTS=1 claude -p --tools '' --strict-mcp-config --safe-mode "
        "--disable-slash-commands --no-session-persistence"
    ),
    # It has no one switch, and its patch tool has none at all: the sandbox refuses that. The
    # user's config is where its MCP servers are.
    "codex": (
        "codex exec --skip-git-repo-check --ephemeral --ignore-user-config --sandbox read-only "
        "-c approval_policy=never -c web_search=disabled -c agents.enabled=false "
        + "".join(f"--disable {feature} " for feature in _CODEX_FEATURES.split())
        + "-"
    ),
    "llm": "llm prompt --no-log --no-stream",  # it has no tools unless it is given some
}

_MOST_OUTPUT_BYTES = 4 * 2**20
_ASSIGNMENT = re.compile(r"\w+=")
# Agents read the file that `@PATH` names before any model is asked. Tags such as @home stay.
_FILE_MENTION = re.compile(r"""(?<![A-Za-z0-9])@(?=["'~]|[^\s/]{0,255}/)""")
_SPEAKERS = {"user": "Question", "assistant": "Reply"}


class CommandBackend(Backend):
    """The backend of `--model command/NAME`."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        commands = {**SHIPPED_COMMANDS, **settings.commands}
        if settings.model not in commands:
            raise OrgagentError(
                f"unknown model {settings.name!r}",
                f"choose among {', '.join(commands)}, or bind it under [model_commands]",
            )
        self._line = commands[settings.model]
        try:
            self._words, self._variables = _read_command(self._line)
        except ValueError:
            cause = f"cannot read the command of {settings.name}"
            raise OrgagentError(cause, "check its words and quotes in the config") from None

    def describe(self, question: Question) -> str:
        return f"{self._line}\n{_prompt(question)}"

    def answer(self, question: Question, call: Call) -> Answer:
        # Unlike pipes, files block neither side, even if the command leaves a child behind.
        with TemporaryFile() as prompt, TemporaryFile() as output, TemporaryFile() as errors:
            prompt.write(_prompt(question).encode(errors="replace"))
            prompt.seek(0)
            status = self._run(call, prompt=prompt, output=output, errors=errors)
            text = _text_in(output)
            if status:
                last_line = (_text_in(errors) or text).rpartition("\n")[2]
                cause = f"`{self._words[0]}` ended with status {status}: {last_line}"
                raise ModelInterrupted(cause.removesuffix(": "), "try it in a shell")
        return Answer(text, "", tokens_in=question.tokens, tokens_out=count_tokens(text))

    def _run(self, call: Call, *, prompt: IO[bytes], output: IO[bytes], errors: IO[bytes]) -> int:
        """Run the command to its end or the call's, and leave none of its processes behind."""
        with TemporaryDirectory(prefix="orgagent-model-", ignore_cleanup_errors=True) as folder:
            try:
                process = subprocess.Popen(
                    self._words,
                    stdin=prompt,
                    stdout=output,
                    stderr=errors,
                    cwd=folder,
                    env={**os.environ, **self._variables, "PWD": folder},
                    start_new_session=True,
                )
            except OSError as error:
                cause = f"cannot run `{self._words[0]}`: {error.strerror}"
                raise ModelUnavailable(cause, "install it, or bind its full path") from None
            try:
                while process.poll() is None:
                    call.pause(POLL_SECONDS)
                    if _size_of(output) + _size_of(errors) > _MOST_OUTPUT_BYTES:
                        raise ModelError(f"`{self._words[0]}` prints far more than a reply")
                return process.returncode
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


class _Command(NamedTuple):
    words: list[str]
    variables: dict[str, str]


def _read_command(line: str) -> _Command:
    """Split a command as a shell would. A bad or empty one raises ValueError."""
    words = shlex.split(line)
    variables = {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, value = words.pop(0).partition("=")
        variables[name] = value
    program, *arguments = map(os.path.expanduser, words)
    if "/" in program:  # it will run in another folder
        program = str(Path(program).absolute())
    return _Command([program, *arguments], variables)


def _prompt(question: Question) -> str:
    """A whole conversation as one text."""
    parts = [question.system]
    for message in (*question.examples, *question.messages):
        parts.append(f"{_SPEAKERS[message['role']]}:\n{message['content']}")
    parts.append("Write only the JSON of the reply to the last question.\n")
    return _FILE_MENTION.sub("@ ", "\n\n".join(parts))


def _size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _text_in(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_OUTPUT_BYTES).decode(errors="replace").strip()
