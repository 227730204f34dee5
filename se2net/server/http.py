"""POST /cutout: a photo in and a file out, in one request and with nothing on disk."""

import asyncio
import io
from collections.abc import AsyncGenerator, Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from se2net.batch.outputs import Output
from se2net.cutout.style import Style, named_background
from se2net.errors import SE2NetError
from se2net.image import format_of
from se2net.server.state import AppState
from se2net.server.storage import MAX_UPLOAD_BYTES
from se2net.settings import Request

QUEUE_SIZE = 40  # requests that wait, here and on the page together
MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 100_000  # with room for the form round a file
MAX_WAITING_BYTES = 500_000_000
UPLOAD_SECONDS = 300
PARTS = ("file", "mask", "background")
MEDIA_TYPES = {"png": "image/png", "webp": "image/webp", "jpg": "image/jpeg"}


class Options(BaseModel):
    """The query: the options of `se2net predict`, but for those that name a path."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    output: Literal["cutout", "mask", "edge", "figure"] = "cutout"
    detail: bool = True
    crf: bool = False
    edge_guided: bool = False
    box: str | None = None
    keep: list[str] = []
    drop: list[str] = []
    largest: bool = False
    background: str = "transparent"
    crop: bool = False
    size: str | None = None
    margin: str | None = None
    shadow: bool = False
    threshold: float | None = None
    format: str = "png"
    quality: int | None = None


class _Refusal(Exception):
    def __init__(self, status: int, cause: str) -> None:
        self.response = PlainTextResponse(cause + "\n", status, {"Retry-After": "5"} if status == 503 else None)


class _InMemoryParser(MultiPartParser):
    spool_max_size = MAX_BODY_BYTES


class CutoutRoute:
    def __init__(self, state: AppState, waiting_on_page: Callable[[], int]) -> None:
        self.state, self.waiting_on_page = state, waiting_on_page
        self.route = Route("/cutout", self.answer, methods=["POST"])
        self._sizes: dict[int, int] = {}  # bytes received so far, for each request that is here
        self._turn = asyncio.Lock()

    async def answer(self, http: HttpRequest) -> Response:
        try:
            options = _options(http)
            if len(self._sizes) + self.waiting_on_page() >= QUEUE_SIZE:
                raise _Refusal(503, "the queue is full: try again shortly")
            self._sizes[id(http)] = 0
            files = await asyncio.wait_for(self._files(http), UPLOAD_SECONDS)
            async with self._turn:
                if await http.is_disconnected():
                    raise ClientDisconnect
                return await run_in_threadpool(self._make, options, files)
        except _Refusal as refusal:
            return refusal.response
        except (SE2NetError, MultiPartException) as error:
            return _Refusal(413 if "the limit of" in str(error) else 400, str(error)).response
        except (ClientDisconnect, asyncio.TimeoutError):
            return _Refusal(400, "the upload did not finish").response
        finally:
            self._sizes.pop(id(http), None)

    async def _body(self, http: HttpRequest) -> AsyncGenerator[bytes, None]:
        declared = int(http.headers.get("content-length", 0))
        async for chunk in http.stream():
            self._sizes[id(http)] += len(chunk)
            if max(declared, self._sizes[id(http)]) > MAX_BODY_BYTES:
                raise _Refusal(413, f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 10**6} MB")
            if sum(self._sizes.values()) > MAX_WAITING_BYTES:
                raise _Refusal(503, "too many large photos are waiting: try again shortly")
            yield chunk

    async def _files(self, http: HttpRequest) -> dict[str, io.BytesIO]:
        if not http.headers.get("content-type", "").startswith("multipart/form-data"):
            return {"file": io.BytesIO(b"".join([chunk async for chunk in self._body(http)]))}
        form = await _InMemoryParser(http.headers, self._body(http), max_files=len(PARTS), max_fields=20).parse()
        files = {}
        for name, part in form.multi_items():
            if name not in PARTS or name in files or not isinstance(part, UploadFile):
                raise SE2NetError(f"the form takes one file each as {', '.join(PARTS)}, and options go in the URL")
            files[name] = io.BytesIO(await part.read())
            files[name].name = (part.filename or name)[:200]
        await form.close()
        if "file" not in files:
            raise SE2NetError("send the photo as the form's file, as in: curl -F file=@photo.jpg")
        return files

    def _make(self, options: Options, files: dict[str, io.BytesIO]) -> Response:
        with self.state.full_size:
            background = files.get("background") or named_background(options.background)
            framing = options.size, options.margin, options.shadow
            style = Style.from_options(background, options.crop, options.threshold, *framing)
            output = Output(options.output, format_of(options.format), style, options.quality)
            choosing = options.box, options.keep, options.drop, options.largest, files.get("mask")
            request = Request.from_options(options.crf, options.edge_guided, options.detail, *choosing)
            predictor = self.state.predictor(options.model or next(iter(self.state.loaders)))
            result = predictor.run(files["file"], request)
            headers = {"X-SE2Net-Note": "; ".join(result.notes)} if result.notes else None
            return Response(output.encode(result), headers=headers, media_type=MEDIA_TYPES[output.format])


def _options(http: HttpRequest) -> Options:
    query = http.query_params
    given: dict[str, object] = {name.replace("-", "_"): value for name, value in query.items()}
    for name, value in given.items():
        if name in ("keep", "drop"):
            given[name] = query.getlist(name)
        elif value == "":  # a flag, as in ?crop
            given[name] = "true"
    try:
        return Options.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "no such option" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise SE2NetError(f"{str(fault['loc'][0])[:80]}: {cause}") from None
