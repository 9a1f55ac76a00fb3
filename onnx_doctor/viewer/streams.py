"""The routes over standard streams, for an editor. Each message is a line of JSON.

The first line out is `{"protocol": 1}`. A question has `id`, `route` and `query`. Its reply has that `id`,
and `data` or `error`. Replies come as they are ready, and the end of the input ends the process.
"""

import json
import os
import sys
from threading import Lock, Thread

from onnx_doctor.viewer.answers import answer
from onnx_doctor.viewer.page import editor_page, to_json
from onnx_doctor.viewer.routes import Routes
from onnx_doctor.viewer.structure import Json

PROTOCOL = 1


def serve_streams(routes: Routes) -> None:
    # Whatever a plugin or a runtime prints goes to stderr, where it breaks no message.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    lock = Lock()

    def send(message: Json) -> None:
        line = f"{to_json(message)}\n".encode()
        with lock:
            replies.write(line)
            replies.flush()

    send({"protocol": PROTOCOL})
    for line in sys.stdin.buffer:
        Thread(target=lambda asked: send(_reply(routes, asked)), args=[line], daemon=True).start()


def _reply(routes: Routes, line: bytes) -> Json:
    try:
        question = json.loads(line)
        number, route, query = question["id"], str(question["route"]), dict(question["query"])
    except (ValueError, TypeError, KeyError):
        return {"id": None, "error": "A question is a JSON object with id, route and query."}
    if route == "page":
        return {"id": number, **answer(lambda: editor_page({**routes.settings, **query}))}
    return {"id": number, **(routes.reply(route, query) or {"error": f"There is no route {route}."})}
