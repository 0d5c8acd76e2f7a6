"""A model provider on loopback, which speaks OpenAI's and Anthropic's protocols."""

import json
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse


class Asked(NamedTuple):
    """One request, whichever protocol it came in."""

    key: str
    model: str
    instructions: str
    prompt: str
    schema: dict


def failure(status, kind="error", **headers):
    error = {"type": kind, "code": kind, "message": "account 4711"}
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return JSONResponse({"type": "error", "error": error}, status, headers)


class Provider:
    """Gives `replies` in turn, and repeats the last.

    A reply is the model's output as a dict, its bare text, a whole HTTP response, or an async
    function that gives one of these.
    """

    def __init__(self):
        self.replies, self.asked = [], []

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        body = await request.json()
        read, write = PROTOCOLS[request.url.path]
        self.asked.append(read(request.headers, body))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if callable(reply) and not isinstance(reply, Response):
            reply = await reply()
        response = reply if isinstance(reply, Response) else write(body, reply)
        await response(scope, receive, send)


def _text(content):
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _written(reply):
    return reply if isinstance(reply, str) else json.dumps(reply)


def _key(headers):
    return headers["authorization"].removeprefix("Bearer ")


def _said_by(body, *roles):
    return "\n".join(_text(each["content"]) for each in body["messages"] if each["role"] in roles)


def _read_openai(headers, body):
    schema = body["response_format"]["json_schema"]["schema"]
    instructions = _said_by(body, "system", "developer")
    return Asked(_key(headers), body["model"], instructions, _said_by(body, "user"), schema)


def _write_openai(body, reply):
    message = {"role": "assistant", "content": _written(reply)}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    head = {"id": "c1", "object": "chat.completion", "created": 1, "model": body["model"]}
    return JSONResponse(head | {"choices": [choice]})


def _read_anthropic(headers, body):
    # The client asks for a response format where it knows the model to have one, else for a tool.
    tools = body.get("tools")
    schema = tools[0]["input_schema"] if tools else body["output_config"]["format"]["schema"]
    instructions = _text(body["system"])
    return Asked(_key(headers), body["model"], instructions, _said_by(body, "user"), schema)


def _write_anthropic(body, reply):
    if isinstance(reply, str) or not body.get("tools"):
        block, stop = {"type": "text", "text": _written(reply)}, "end_turn"
    else:
        name = body["tools"][0]["name"]
        block, stop = {"type": "tool_use", "id": "t1", "name": name, "input": reply}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m1", "type": "message", "role": "assistant", "model": body["model"]}
    message |= {"content": [block], "stop_reason": stop, "usage": usage}
    if not body.get("stream"):
        return JSONResponse(message)
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    lines = [f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events]
    return StreamingResponse(lines, media_type="text/event-stream")


PROTOCOLS = {
    "/v1/chat/completions": (_read_openai, _write_openai),
    "/v1/messages": (_read_anthropic, _write_anthropic),
}
