"""A loopback server that speaks all four protocols, and refuses what the hosted services refuse."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROVIDERS = {"openai": "/v1", "anthropic": "", "ollama": "", "compatible": "/v1"}
KEY = "test-key-0123456789"


@dataclass
class Say:
    """One scripted reply."""

    text: str = ""
    calls: list = field(default_factory=list)  # each call's arguments; a string is sent as it stands
    status: int = 200  # if not, `text` is the error's message
    ending: str = "whole"  # or "cut", "stall", or "drop" for a connection that closes with no reply
    body: object = None  # sent as it stands, in the place of a reply or an error; bytes are not JSON
    events: list | None = None  # streamed as they stand
    headers: dict = field(default_factory=dict)


class FakeService:
    def __init__(self, tls=None):
        """`tls` is a server's SSLContext."""
        self.script, self.bodies, self.headers, self.violations = [], [], [], []
        self.window, self.tools, self.streams = 8192, True, True
        self.refuses = {}  # for a key of a request's body, the Say that it gets
        self.details = {}  # more for Ollama's /api/show, or a Say in its place
        self.owner = "someone"  # of the listed model; Ollama says "library"
        self.waits = []  # the seconds before each retry
        self.released = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    async def skip_wait(self, seconds):
        self.waits.append(seconds)

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def messages(self, number=-1):
        """A request's roles and texts, the same for every protocol."""
        body = self.bodies[number]
        found = [("system", body["system"])] if "system" in body else []
        for item in body.get("messages") or body["input"]:
            if item.get("type") == "function_call_output":
                found.append(("tool", item["output"]))
            elif isinstance(item.get("content"), list):
                found += [("tool", block["content"]) for block in item["content"] if block["type"] == "tool_result"]
            elif "role" in item and not item.get("tool_calls"):
                found.append((item["role"], item["content"]))
        return found


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        service = self.server.service
        service.headers.append(self.headers)
        listed = {"id": "tiny", "max_model_len": service.window, "owned_by": service.owner}
        self._send(200, {"data": [listed], "models": [{"model": "tiny"}]})

    def do_POST(self):
        service = self.server.service
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        service.headers.append(self.headers)
        if self.path == "/api/show":
            if isinstance(service.details, Say):
                return self._say(service.details)
            capabilities = ["completion", *["tools"] * service.tools]
            about = {"model_info": {"llama.context_length": service.window}, "capabilities": capabilities}
            return self._send(200, about | service.details)
        service.bodies.append(body)
        check, whole, events = _PROTOCOLS[self.path]
        try:
            check(body)
        except (AssertionError, KeyError, ValueError) as error:
            service.violations.append(repr(error))
            return self._refuse(400, repr(error))
        if body.get("tools") and not service.tools:
            return self._refuse(400, "this model does not support tools")
        if body["stream"] and not service.streams:
            return self._refuse(400, "streaming is not supported")
        if refused := service.refuses.keys() & body.keys():
            return self._say(service.refuses[min(refused)])
        say = service.script.pop(0) if service.script else Say("Fine.")
        if say.status != 200 or say.body is not None or say.ending == "drop":
            return self._say(say)
        return self._stream(say, say.events or list(events(say))) if body["stream"] else self._send(200, whole(say))

    def _refuse(self, status, message):
        self._say(Say(message, status=status))

    def _say(self, say):
        error = {"error": say.text if self.path.startswith("/api/") else {"message": say.text}}
        if say.ending != "drop":
            self._send(say.status, error if say.body is None else say.body, say.headers)

    def _send(self, status, content, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("location", "/elsewhere")
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, say, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if say.ending != "whole":
            events = events[
                : 1 + next(at for at, event in enumerate(events) if say.text.split()[0] in json.dumps(event))
            ]
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(
                (
                    f"{json.dumps(event)}\n" if self.path == "/api/chat" else f"{name}data: {json.dumps(event)}\n\n"
                ).encode()
            )
        if say.ending == "stall":
            self.server.service.released.wait(30)


def _pieces(text):
    return [word + " " for word in text.split(" ")] if text else []


def _arguments(say):
    return [(f"call_{n}", call if isinstance(call, str) else json.dumps(call)) for n, call in enumerate(say.calls)]


def _check_roles(messages):
    roles = [message["role"] for message in messages if message["role"] != "tool"]
    assert roles[0] == "system" and "system" not in roles[1:], "one system message, first"
    assert roles[1] == "user" and messages[-1]["role"] in ("user", "tool"), "the user speaks first and last"


def _check_responses(body):
    assert body["store"] is False and not {"temperature", "top_p", "n", "stop"} & body.keys()
    kinds = [item.get("type") for item in body["input"]]
    ids = [
        [item["call_id"] for item in body["input"] if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    ]
    assert ids[0] == ids[1], "each call needs its output"
    if ids[0]:
        assert body["input"][kinds.index("function_call") - 1]["encrypted_content"] == "sealed", "reasoning is replayed"
    assert all(tool["parameters"]["type"] == "object" and not tool["strict"] for tool in body.get("tools", ()))


def _response(say):
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
    output += [
        {"type": "function_call", "call_id": id_, "name": "run_plan", "arguments": text}
        for id_, text in _arguments(say)
    ]
    output += [
        {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "content": [{"type": "output_text", "text": say.text, "annotations": []}],
        }
    ] * bool(say.text)
    return {
        "id": "r",
        "status": "completed",
        "error": None,
        "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def _response_events(say):
    yield from ({"type": "response.output_text.delta", "delta": piece} for piece in _pieces(say.text))
    yield {"type": "response.completed", "response": _response(say)}


def _check_chat(body):
    _check_roles(body["messages"])
    calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
    assert [call["id"] for call in calls] == [
        message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"
    ]
    assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)


def _chat(say):
    calls = [
        {"id": id_, "type": "function", "function": {"name": "run_plan", "arguments": text}}
        for id_, text in _arguments(say)
    ]
    return {
        "choices": [
            {"message": {"role": "assistant", "content": say.text, "tool_calls": calls}, "finish_reason": "stop"}
        ]
    }


def _chat_events(say):
    deltas = [{"content": piece} for piece in _pieces(say.text)]
    for index, (id_, text) in enumerate(_arguments(say)):
        deltas.append(
            {"tool_calls": [{"index": index, "id": id_, "function": {"name": "run_plan", "arguments": text[:5]}}]}
        )
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": text[5:]}}]})
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    yield {"choices": [{"delta": {}, "finish_reason": "tool_calls" if say.calls else "stop"}]}
    yield {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def _check_messages(body):
    messages = body["messages"]
    assert body["max_tokens"] and "temperature" not in body
    assert [message["role"] for message in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        blocks = (
            message["content"]
            if isinstance(message["content"], list)
            else [{"type": "text", "text": message["content"]}]
        )
        assert all(block["text"].strip() for block in blocks if block["type"] == "text"), "no empty text"
        if uses := [block["id"] for block in blocks if block["type"] == "tool_use"]:
            assert blocks[0] == {"type": "thinking", "thinking": "Hm.", "signature": "sealed"}, "thinking is replayed"
            assert all(
                block.keys() == {"type", "id", "name", "input"} for block in blocks if block["type"] == "tool_use"
            )
            assert [block["tool_use_id"] for block in following["content"]] == uses


def _message(say):
    content = [{"type": "text", "text": say.text}]
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def _message_events(say):
    thought = [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "sealed"}]
    blocks = [
        ({"type": "thinking", "thinking": "", "signature": ""}, thought),
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(say.text)]),
    ]
    for id_, text in _arguments(say):
        parts = [{"type": "input_json_delta", "partial_json": part} for part in (text[:5], text[5:])]
        blocks.append(({"type": "tool_use", "id": id_, "name": "run_plan", "input": {}}, parts))
    yield {"type": "message_start", "message": _message(Say()) | {"content": [], "stop_reason": None}}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if say.calls else "end_turn"},
        "usage": {"output_tokens": 10},
    }
    yield {"type": "message_stop"}


def _check_ollama(body):
    _check_roles(body["messages"])
    assert len(json.dumps(body["messages"] + body["tools"])) / 4 < body["options"]["num_ctx"], (
        "it would be cut silently"
    )
    for tool in body["tools"]:
        assert tool["function"]["parameters"]["properties"]["plan"]["type"] == "string", "the schema survives the SDK"


def _ollama(say):
    calls = [
        {"function": {"name": "run_plan", "arguments": call if isinstance(call, dict) else {"plan": call}}}
        for call in say.calls
    ]
    message = {"role": "assistant", "content": say.text, "tool_calls": calls}
    return {"message": message, "done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}


def _ollama_events(say):
    yield from ({"message": {"role": "assistant", "content": piece}, "done": False} for piece in _pieces(say.text))
    yield _ollama(Say(calls=say.calls))


_PROTOCOLS = {
    "/v1/responses": (_check_responses, _response, _response_events),
    "/v1/chat/completions": (_check_chat, _chat, _chat_events),
    "/v1/messages": (_check_messages, _message, _message_events),
    "/api/chat": (_check_ollama, _ollama, _ollama_events),
}
