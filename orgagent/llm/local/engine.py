"""Answer questions with llama.cpp, always taking the likeliest token.

On a CPU, reading the prompt takes most of the time. So the model's state after the fixed prefix of
a question (instructions and examples, never the user's notes) is saved in a file, and any later
process starts from there.
"""

import ctypes
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import llama_cpp
import msgspec
import numpy as np
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from orgagent.llm.local.gbnf import opening_of
from orgagent.llm.local.grammar import JsonGrammar
from orgagent.llm.local.messages import WorkerSettings
from orgagent.llm.question import CUT_OFF, Answer, Message, Question
from orgagent.llm.schema import Schema
from orgagent.text.digest import digest

_SAVED_PREFIXES = 16
_ALL_LAYERS = -1  # on the GPU, if llama.cpp was built for one
_SEQUENCE = 0  # llama.cpp can hold several conversations, and we use its first


class Engine:
    """One loaded model."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._llama = llama_cpp.Llama(
            settings.model_file,
            n_ctx=settings.window,
            n_threads=settings.threads,
            n_threads_batch=settings.threads,
            n_gpu_layers=_ALL_LAYERS,
            verbose=False,
        )
        self._vocabulary = llama_cpp.llama_model_get_vocab(self._llama.model)
        template = self._llama.metadata.get("tokenizer.chat_template")
        if not template:
            raise ValueError("it has no chat template, so it is not an instruct model")
        self._format = Jinja2ChatFormatter(
            template,
            eos_token=self._text_of(self._llama.token_eos()),
            bos_token=self._text_of(self._llama.token_bos()),
        )

    def answer(self, question: Question, reply_tokens: int) -> Answer:
        """Read the question, then score its labels or write JSON of its schema."""
        prompt = self._tokens([*question.prefix, *question.messages])
        room = min(reply_tokens, self._settings.window - len(prompt))
        if room <= 0:
            problem = "the prompt does not fit; raise `context_tokens` in the config"
            return Answer("", problem, tokens_in=0, tokens_out=0)
        self._start_from_known_state(question, prompt)
        unread = prompt[self._llama.n_tokens :]
        if question.labels:
            self._llama.eval(unread)
            labels = {label: self._label_tokens(label) for label in question.labels}
            scores = msgspec.json.encode({"probabilities": self._probabilities(labels)})
            return Answer(scores.decode(), "", tokens_in=len(prompt), tokens_out=1)
        written = self._write(unread, question.schema, room)
        text = self._llama.detokenize(written).decode(errors="replace")
        problem = CUT_OFF if len(written) >= room else ""
        return Answer(text, problem, tokens_in=len(prompt), tokens_out=len(written))

    # Tokens

    def _tokens(self, messages: list[Message]) -> list[int]:
        """A conversation as the model's own template spells it, ready for the next reply."""
        # Notes must not be able to spell the tokens that end a turn, such as <|end_of_text|>.
        plain: Any = [
            {**message, "content": message["content"].replace("<|", "< |")} for message in messages
        ]
        prompt = self._format(messages=plain, enable_thinking=False).prompt
        tokens: list[int] = self._llama.tokenize(prompt.encode(), add_bos=False, special=True)
        return tokens

    def _text_of(self, token: int) -> str:
        if token < 0:  # the model has no such token
            return ""
        spelling: bytes = self._llama.detokenize([token], special=True)
        return spelling.decode()

    def _label_tokens(self, label: str) -> list[int]:
        """A label as a whole reply. The end is included, to tell "1" from "12"."""
        return [*self._llama.tokenize(label.encode(), add_bos=False), self._llama.token_eos()]

    def _opening_tokens(self, schema: Schema) -> list[int]:
        """The start of a reply, unless the tokenizer would change it, as by adding a space."""
        opening = opening_of(schema).encode()
        tokens = self._llama.tokenize(opening, add_bos=False)
        pieces = [self._llama.detokenize([token]) for token in tokens]
        return tokens if b"".join(pieces) == opening else []

    def _logits(self) -> Any:
        """The model's score of each token as the next one."""
        scores = llama_cpp.llama_get_logits_ith(self._llama.ctx, -1)
        return np.ctypeslib.as_array(scores, shape=(self._llama.n_vocab(),))

    # Replies

    def _write(self, unread: list[int], schema: Schema, most: int) -> list[int]:
        """The likeliest tokens that the schema allows, up to the end of the reply or `most`."""
        grammar = JsonGrammar(self._vocabulary, schema)
        written = self._opening_tokens(schema)
        for token in written:
            grammar.take(token)
        self._llama.eval([*unread, *written])  # to read a token is far faster than to write it
        while len(written) < most:
            token = grammar.take_best(self._logits())
            if llama_cpp.llama_vocab_is_eog(self._vocabulary, token):
                break
            written.append(token)
            self._llama.eval([token])
        return written

    def _probabilities(self, labels: dict[str, list[int]]) -> dict[str, float]:
        """The probability of each label, given that the reply goes on with one of them."""
        by_first_token: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for label, tokens in labels.items():
            by_first_token[tokens[0]][label] = tokens[1:]
        logits = self._logits()[list(by_first_token)].astype(float)
        weights = np.exp(logits - logits.max())
        shares = weights / weights.sum()

        position = self._llama.n_tokens
        probabilities = {}
        for (token, group), share in zip(by_first_token.items(), shares, strict=True):
            within = dict.fromkeys(group, 1 / len(group))
            if len(group) > 1 and all(group.values()):  # later tokens tell these labels apart
                self._llama.n_tokens = position
                self._llama.eval([token])
                within = self._probabilities(group)
            for label, probability in within.items():
                probabilities[label] = float(share) * probability
        return probabilities

    # The saved prefixes

    def _start_from_known_state(self, question: Question, prompt: list[int]) -> None:
        """Put the model in the state of having read as much of the prompt as comes cheaply."""
        other = self._tokens([*question.prefix, {"role": "user", "content": "~"}])
        prefix = prompt[: _shared_length(prompt[:-1], other)]
        memory = llama_cpp.llama_get_memory(self._llama.ctx)
        last_read = self._llama.input_ids[: self._llama.n_tokens].tolist()
        shared = _shared_length(prompt[:-1], last_read)
        # Recurrent models cannot go back, and say so.
        if shared >= len(prefix) and llama_cpp.llama_memory_seq_rm(memory, _SEQUENCE, shared, -1):
            self._llama.n_tokens = shared
            return
        llama_cpp.llama_memory_clear(memory, False)
        self._llama.n_tokens = 0
        # Without these, the prefix holds the schema, which may quote the user's plan.
        if question.examples or question.labels:
            self._read_prefix(prefix)

    def _read_prefix(self, prefix: list[int]) -> None:
        """Load the state after these tokens, or else read them and save it."""
        model = Path(self._settings.model_file).stat()
        identity = (llama_cpp.__version__, model.st_size, model.st_mtime_ns, prefix)
        file = Path(self._settings.prefix_folder) / digest(repr(identity), length=32)
        if not self._load_state(file, prefix):
            self._llama.eval(prefix)
            with suppress(OSError):  # a full disk only costs time
                self._save_state(file, prefix)

    def _load_state(self, file: Path, prefix: list[int]) -> bool:
        try:
            os.utime(file)  # the files that were used last are kept
        except OSError:
            return False
        tokens = (llama_cpp.llama_token * len(prefix))()
        count = ctypes.pointer(ctypes.c_size_t())
        is_loaded = llama_cpp.llama_state_seq_load_file(
            self._llama.ctx, bytes(file), _SEQUENCE, tokens, len(prefix), count
        )
        if is_loaded:
            self._llama.n_tokens = len(prefix)
            self._llama.input_ids[: len(prefix)] = prefix
        return bool(is_loaded)

    def _save_state(self, file: Path, prefix: list[int]) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        tokens = (llama_cpp.llama_token * len(prefix))(*prefix)
        if llama_cpp.llama_state_seq_save_file(
            self._llama.ctx, bytes(partial), _SEQUENCE, tokens, len(prefix)
        ):
            partial.replace(file)
        newest_first = sorted(file.parent.iterdir(), key=os.path.getmtime, reverse=True)
        for old in newest_first[_SAVED_PREFIXES:]:
            old.unlink()


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two lists have in common at their start."""
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length
