"""POST /cutout: a photo in and a file out, in one request and with nothing on disk."""

import asyncio
import io
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import gradio as gr
from gradio.context import LocalContext
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from se2net.batch.outputs import Output
from se2net.cutout.style import named_background
from se2net.errors import SE2NetError, TooLarge
from se2net.options import FINDING, those_of
from se2net.server.fields import FILES, MEDIA_TYPES, NOTE, read_fields
from se2net.server.state import AppState
from se2net.server.storage import MAX_UPLOAD_BYTES
from se2net.settings import Request

QUEUE_SIZE = 40  # requests that wait, here and on the page together
MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 100_000  # with room for the form round a file
MAX_WAITING_BYTES = 500_000_000
UPLOAD_SECONDS = 300
MAX_FIELDS = 200
UNFINISHED = "the upload did not finish"


class _Form(NamedTuple):
    files: dict[str, io.BytesIO]
    fields: list[tuple[str, str]]


class _Refusal(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.response = PlainTextResponse(cause + "\n", status, {"Retry-After": "5"} if status == 503 else None)


class _InMemoryParser(MultiPartParser):
    spool_max_size = MAX_BODY_BYTES


@dataclass(eq=False)
class _Upload:
    received: int = 0  # bytes
    reading: asyncio.Task | None = None  # until the last of them has come


class CutoutRoute:
    """A request takes a place in the queue only once it has arrived whole, so that a slow sender holds up nobody."""

    def __init__(self, state: AppState, waiting_on_page: Callable[[], int]) -> None:
        self.state, self.waiting_on_page = state, waiting_on_page
        self.route = Route("/cutout", self.answer, methods=["POST"])
        self._uploads: list[_Upload] = []  # of every request that is here, oldest first
        self._turn = asyncio.Lock()

    async def answer(self, http: HttpRequest) -> Response:
        upload = _Upload()
        try:
            query = http.query_params.multi_items()
            read_fields(query)  # so that a bad option is refused before the upload is read
            self._check_queue()
            files, fields = await self._receive(http, upload)
            options = read_fields(query + fields)
            async with self._turn:
                if await http.is_disconnected():
                    raise ClientDisconnect
                return await run_in_threadpool(self._make, http, options, files)
        except _Refusal as refusal:
            return refusal.response
        except (SE2NetError, MultiPartException) as error:
            return _Refusal(413 if isinstance(error, TooLarge) else 400, str(error)).response
        except ClientDisconnect:
            return _Refusal(400, UNFINISHED).response
        finally:
            if upload in self._uploads:
                self._uploads.remove(upload)

    def _check_queue(self) -> None:
        if sum(upload.reading is None for upload in self._uploads) + self.waiting_on_page() >= QUEUE_SIZE:
            raise _Refusal(503, "the queue is full: try again shortly")

    async def _receive(self, http: HttpRequest, upload: _Upload) -> _Form:
        reading = upload.reading = asyncio.create_task(self._form(http, upload))
        self._uploads.append(upload)
        try:
            await asyncio.wait([reading], timeout=UPLOAD_SECONDS)
            if upload not in self._uploads:
                raise _Refusal(503, "too many large photos are waiting: try again shortly")
            if not reading.done():
                raise _Refusal(400, UNFINISHED)
        finally:
            reading.cancel()
        form = reading.result()
        self._check_queue()
        upload.reading = None
        return form

    async def _body(self, http: HttpRequest, upload: _Upload) -> AsyncGenerator[bytes, None]:
        declared = int(http.headers.get("content-length", 0))
        async for chunk in http.stream():
            upload.received += len(chunk)
            if max(declared, upload.received) > MAX_BODY_BYTES:
                raise TooLarge(f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 10**6} MB")
            self._make_room()
            yield chunk

    def _make_room(self) -> None:
        """While memory is over its limit, give up the unfinished upload that began first."""
        for upload in list(self._uploads):
            if sum(other.received for other in self._uploads) <= MAX_WAITING_BYTES:
                return
            if upload.reading and upload.received:
                upload.reading.cancel()
                self._uploads.remove(upload)

    async def _form(self, http: HttpRequest, upload: _Upload) -> _Form:
        body = self._body(http, upload)
        if not http.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return _Form({"file": io.BytesIO(b"".join([chunk async for chunk in body]))}, [])
        form = await _InMemoryParser(http.headers, body, max_files=len(FILES), max_fields=MAX_FIELDS).parse()
        files, fields = {}, []
        for name, part in form.multi_items():
            if not isinstance(part, UploadFile):
                fields += [] if name in FILES and not part else [(name, part)]  # a file that was left blank
            elif name not in FILES or name in files:
                raise SE2NetError(f"the form takes one file each as {', '.join(FILES)}")
            elif part.filename or part.size:
                files[name] = io.BytesIO(await part.read())
                files[name].name = (part.filename or name)[:200]
        await form.close()
        if "file" not in files:
            raise SE2NetError("send the photo as the form's file, as in: curl -F file=@photo.jpg")
        return _Form(files, fields)

    def _make(self, http: HttpRequest, options: dict[str, Any], files: dict[str, io.BytesIO]) -> Response:
        LocalContext.request.set(gr.Request(http))  # type: ignore[arg-type]  # ZeroGPU finds the visitor's token here
        with self.state.full_size:
            background = files.get("background") or named_background(options["background"])
            output = Output.from_options(options | {"background": background})
            request = Request.from_options(**those_of(FINDING, options), mask=files.get("mask"))
            predictor = self.state.predictor(options["model"] or next(iter(self.state.loaders)))
            result = predictor.open(files["file"]).run(request)
            headers = {NOTE: "; ".join(result.notes), "Access-Control-Expose-Headers": NOTE} if result.notes else None
            data = output.encode(result, getattr(files["file"], "name", ""))
            return Response(data, headers=headers, media_type=MEDIA_TYPES[output.suffix])
