"""A Ray Serve application: OpenAI's chat route, in front of replicas that each hold the model.

On a cluster: serve run --working-dir . replicas:build model=/models/model.gguf replicas=4 gpus=1
On one machine: see local.py.
"""

from __future__ import annotations

import hashlib
import json
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from ray import serve
from ray.exceptions import RayActorError
from ray.serve.config import RequestRouterConfig
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

import scoria

Json = dict[str, Any]

PARALLEL_REPLIES = 4  # of each replica
ATTEMPTS = 3
OPTIONS = {  # OpenAI's fields, and scoria's names for them
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "seed": "seed",
}
OTHER_FIELDS = {"model", "messages", "stream", "stream_options", "user"}


class Replica:
    def __init__(self, model: str, context: int | None, threads: int | None) -> None:
        self.engine = scoria.load(model, context=context, threads=threads, parallel=PARALLEL_REPLIES)
        self.name = serve.get_replica_context().replica_id.unique_id

    def reply(self, messages: list[Json], options: Json) -> Iterator[Json]:
        """Pieces of text, and then the counts. Serve runs it on a thread, and closes it if the client leaves."""
        try:
            with self.engine.stream(messages, **options) as stream:
                for text in stream:
                    yield {"replica": self.name, "text": text}
                answer = stream.answer()
        except (TypeError, scoria.Error) as error:
            if getattr(error, "kind", None) in ("out_of_memory", "io", "device"):
                raise
            yield {"refusal": str(error)}
            return
        usage = {
            "prompt_tokens": answer.prompt_tokens,
            "completion_tokens": answer.generated_tokens,
            "total_tokens": answer.prompt_tokens + answer.generated_tokens,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
        }
        yield {"replica": self.name, "text": "", "finish_reason": answer.finish_reason, "usage": usage}


def conversation_key(messages: list[Json]) -> str:
    """Every turn repeats the opening, up to the user's first message. So it names the conversation, with no state."""
    roles = [message.get("role") for message in messages]
    opening = messages[: roles.index("user") + 1] if "user" in roles else messages
    return hashlib.sha256(json.dumps(opening, sort_keys=True).encode()).hexdigest()


def read_request(body: Any) -> tuple[list[Json], Json]:
    """The messages and scoria's options. Raises ValueError for what it cannot honour."""
    messages = body.get("messages") if isinstance(body, dict) else None
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise ValueError("Send an object whose `messages` is a list of objects.")
    given = {name: value for name, value in body.items() if value is not None}
    if unknown := sorted(given.keys() - OPTIONS.keys() - OTHER_FIELDS):
        raise ValueError(f"This example does not implement {', '.join(unknown)}. Use `scoria serve` for that.")
    return messages, {option: given[field] for field, option in OPTIONS.items() if field in given}


def error_body(message: str, kind: str = "invalid_request_error") -> Json:
    return {"error": {"message": message, "type": kind}}


def event(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


async def chunks(head: Json, first: Json, rest: AsyncIterator[Json], with_usage: bool) -> AsyncIterator[str]:
    def chunk(part: Json, **delta: str) -> str:
        choice = {"index": 0, "delta": {**delta, "content": part["text"]}, "finish_reason": part.get("finish_reason")}
        return event({**head, "choices": [choice]})

    part = first
    yield chunk(part, role="assistant")
    try:
        async for part in rest:
            yield chunk(part)
    except RayActorError:  # another replica would not continue the same text
        yield event(error_body("The replica stopped during this reply. Send the request again.", "server_error"))
        return
    if with_usage:
        yield event({**head, "choices": [], "usage": part["usage"]})
    yield "data: [DONE]\n\n"


class Gateway:
    def __init__(self, replicas: Any) -> None:
        self.replicas = replicas

    async def __call__(self, request: Request) -> Response:
        if (request.method, request.url.path) != ("POST", "/v1/chat/completions"):
            return JSONResponse(error_body("The one route is POST /v1/chat/completions."), 404)
        try:
            body = await request.json()
            messages, options = read_request(body)
        except ValueError as error:
            return JSONResponse(error_body(str(error)), 400)
        replica = self.replicas.options(stream=True, session_id=conversation_key(messages))
        for _ in range(ATTEMPTS):
            try:
                return await self.respond(body, replica.reply.remote(messages, options))
            except RayActorError:  # nothing has been sent, and the router now knows that the replica is gone
                continue
        return JSONResponse(error_body("Replicas keep stopping. See Ray's logs.", "server_error"), 503)

    async def respond(self, body: Json, parts: AsyncIterator[Json]) -> Response:
        first = await parts.__anext__()
        if "refusal" in first:
            return JSONResponse(error_body(first["refusal"]), 400)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": body.get("model")}
        head["system_fingerprint"] = first["replica"]
        if body.get("stream"):
            with_usage = body.get("stream_options") == {"include_usage": True}
            events = chunks({**head, "object": "chat.completion.chunk"}, first, parts, with_usage)
            return StreamingResponse(events, media_type="text/event-stream")
        whole = [first, *[part async for part in parts]]
        message = {"role": "assistant", "content": "".join(part["text"] for part in whole)}
        choice = {"index": 0, "message": message, "finish_reason": whole[-1]["finish_reason"]}
        return JSONResponse({**head, "object": "chat.completion", "choices": [choice], "usage": whole[-1]["usage"]})


def build(arguments: Mapping[str, Any]) -> Any:
    """`model`, and optionally `replicas`, and for each its `context`, `threads` and the `gpus` to reserve."""
    count = int(arguments.get("replicas", 2))
    # On a hash ring, a replica that leaves or joins moves only its own share of the conversations.
    router = "ray.serve.experimental.consistent_hash_router.ConsistentHashRouter"
    replicas = serve.deployment(
        Replica,
        num_replicas=count,
        max_ongoing_requests=PARALLEL_REPLIES,
        request_router_config=RequestRouterConfig(request_router_class=router),
        ray_actor_options={
            "num_cpus": 0,
            "num_gpus": float(arguments.get("gpus", 0)),
            "runtime_env": {"env_vars": {"RAY_SERVE_RUN_SYNC_IN_THREADPOOL": "1"}},
        },
    )
    gateway = serve.deployment(Gateway, max_ongoing_requests=1024, ray_actor_options={"num_cpus": 0})
    context, threads = (int(arguments[name]) if arguments.get(name) else None for name in ("context", "threads"))
    return gateway.bind(replicas.bind(arguments["model"], context, threads))
