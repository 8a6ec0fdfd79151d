"""Hold the local model's reply to a JSON schema, token by token."""

import ctypes
import weakref
from typing import Any

import llama_cpp
import numpy as np

from orgagent.llm.local.gbnf import grammar_of
from orgagent.llm.schema import Schema

# To try a token against the grammar is slow, and one of the likeliest few nearly always fits.
_FIRST_TRIED = 32
_CANDIDATE = np.dtype([("id", np.intc), ("logit", np.single), ("p", np.single)], align=True)


class JsonGrammar:
    """The state of one reply: which tokens may come next."""

    def __init__(self, vocabulary: Any, schema: Schema) -> None:
        rules = grammar_of(schema)
        self._sampler = llama_cpp.llama_sampler_init_grammar(vocabulary, rules.encode(), b"root")
        if not self._sampler:
            raise ValueError("llama.cpp cannot make a grammar of the reply's schema")
        weakref.finalize(self, llama_cpp.llama_sampler_free, self._sampler)

    def take_best(self, logits: Any) -> int:
        """Add the likeliest token that is allowed to the reply, and return it."""
        likeliest = np.argpartition(logits, -_FIRST_TRIED)[-_FIRST_TRIED:]
        candidates = self._filtered(likeliest, logits)
        if np.isneginf(candidates["logit"]).all():
            candidates = self._filtered(np.arange(len(logits)), logits)
        token = int(candidates["id"][candidates["logit"].argmax()])
        self.take(token)
        return token

    def take(self, token: int) -> None:
        """Add a token that is allowed to the reply."""
        llama_cpp.llama_sampler_accept(self._sampler, token)

    def _filtered(self, tokens: Any, logits: Any) -> Any:
        """The tokens with their logits, which are minus infinity for those not allowed."""
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        candidates["logit"] = logits[tokens]
        array = llama_cpp.llama_token_data_array(
            data=candidates.ctypes.data_as(llama_cpp.llama_token_data_p),
            size=len(tokens),
            selected=-1,
            sorted=False,
        )
        llama_cpp.llama_sampler_apply(self._sampler, ctypes.pointer(array))
        return candidates
