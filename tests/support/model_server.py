"""A scripted model server on loopback, which holds requests to each provider's documented rules."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Http(NamedTuple):
    """A raw answer.

    Any other script entry is the model's reply: an object, text, or a function of the request.
    """

    status: int
    body: object = ""
    headers: dict = {}
    drip: float = 0  # seconds between bytes


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = []  # the last entry repeats
        self.requests = []
        self.headers = []
        self.paths = []
        self.pages = {}  # what a GET of each path gives
        self.delay = 0
        self.active = self.most_active = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # clients that time out hang up

    def flags(self, provider="openai"):
        url = f"http://127.0.0.1:{self.server_port}" + ("/v1" if provider == "openai" else "")
        return "--model", f"{provider}/test", "--base-url", url

    @property
    def sent(self):
        return json.dumps(self.requests, ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.requests.append(body)
            server.headers.append(self.headers)
            server.paths.append(self.path)
            reply = server.script.pop(0) if len(server.script) > 1 else server.script[0]
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        time.sleep(server.delay)
        with server.lock:
            server.active -= 1
        check, wrap = _PROVIDERS[self.path.partition("?")[0]]
        try:
            check(body, self.headers)
        except (AssertionError, KeyError) as error:
            reply = Http(400, {"error": {"message": f"broke a request rule: {error!r}"}})
        reply = reply(body) if callable(reply) else reply
        if not isinstance(reply, Http):
            reply = Http(200, wrap(reply if isinstance(reply, str) else json.dumps(reply)))
        self._send(reply)

    def do_GET(self):
        self._send(self.server.pages.get(self.path, Http(404)))

    def _send(self, reply):
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"content-length": len(content), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [content[i : i + 1] for i in range(len(content))] if reply.drip else [content]:
            self.wfile.write(piece)
            time.sleep(reply.drip)


def _check_schema(schema, banned=()):
    assert not schema.keys() & {"$ref", "allOf", "not", "if", *banned}, schema
    assert "type" in schema, schema
    if schema["type"] == "object":
        assert schema["additionalProperties"] is False
        assert set(schema["required"]) == set(schema["properties"])
    assert len(schema.get("enum", ())) <= 1000
    for inner in [
        *schema.get("properties", {}).values(),
        *([schema["items"]] if "items" in schema else []),
    ]:
        _check_schema(inner, banned)


def _check_openai(body, headers):
    assert headers["content-type"] == "application/json"
    assert body.get("temperature", 0) == 0 and "top_p" not in body
    wanted = body.get("response_format")
    if wanted in (None, {"type": "json_object"}):
        assert "JSON" in body["messages"][0]["content"]
        return
    assert (
        wanted["type"] == "json_schema"
        and wanted["json_schema"]["strict"]
        and wanted["json_schema"]["name"]
    )
    assert wanted["json_schema"]["schema"]["type"] == "object"
    _check_schema(wanted["json_schema"]["schema"])


def _check_anthropic(body, headers):
    assert headers["content-type"] == "application/json" and headers["anthropic-version"]
    assert body["max_tokens"] and not body.keys() & {"temperature", "top_p", "top_k", "tool_choice"}
    assert {message["role"] for message in body["messages"]} <= {"user", "assistant"}
    assert body["messages"][-1]["role"] == "user", "no prefill"
    assert all(message["content"] for message in body["messages"])
    assert body["output_config"]["format"]["type"] == "json_schema"
    _check_schema(
        body["output_config"]["format"]["schema"],
        ("minimum", "maximum", "minLength", "maxLength", "maxItems"),
    )


def _check_ollama(body, _):
    assert body["stream"] is False and body["truncate"] is False and body["shift"] is False
    assert body["options"]["num_ctx"] > body["options"]["num_predict"]
    _check_schema(body["format"])


def openai_reply(text, stop="stop", **message):
    choice = {"finish_reason": stop, "message": {"role": "assistant", "content": text, **message}}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}


def anthropic_reply(text, stop="end_turn"):
    content = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": text}]
    return {
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20},
    }


def ollama_reply(text, stop="stop"):
    return {
        "message": {"role": "assistant", "content": text},
        "done": True,
        "done_reason": stop,
        "prompt_eval_count": 100,
        "eval_count": 20,
    }


_PROVIDERS = {
    "/v1/chat/completions": (_check_openai, openai_reply),
    "/v1/messages": (_check_anthropic, anthropic_reply),
    "/api/chat": (_check_ollama, ollama_reply),
}
