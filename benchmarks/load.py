"""A crowd on /predict and /cutout, against a server that this starts on 127.0.0.1."""

import io
import json
import secrets
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import typer
from PIL import Image

from benchmarks.common import server, write_photo

EXAMPLES = "astronaut", "cat", "coffee", "cameraman"


def ask(url: str, photo: Path, size: tuple[int, int] | None) -> str:
    """Make one request, and say what came of it. Its answer must have its own size; no size means a broken file."""
    return secrets.choice([ask_gradio, ask_route])(url, photo, size)


def ask_route(url: str, photo: Path, size: tuple[int, int] | None) -> str:
    answer = httpx.post(f"{url}/cutout", files={"file": (photo.name, photo.read_bytes())}, timeout=300)
    if answer.status_code == 503:
        return f"refused: {answer.text.strip()}"
    if answer.status_code != 200:
        return "broken file named" if not size and answer.text.startswith(photo.name) else f"WRONG: {answer.text}"
    return "right answer" if Image.open(io.BytesIO(answer.content)).size == size else "WRONG answer"


def ask_gradio(url: str, photo: Path, size: tuple[int, int] | None) -> str:
    name, session = f"{photo.stem}-{secrets.token_hex(4)}", secrets.token_hex(8)
    with httpx.Client(base_url=f"{url}/gradio_api", timeout=300) as http:
        (path,) = http.post("/upload", files={"files": (f"{name}.jpg", photo.read_bytes())}).json()
        data = [{"path": path, "meta": {"_type": "gradio.FileData"}}]
        (endpoint,) = (d["id"] for d in http.get(f"{url}/config").json()["dependencies"] if d["api_name"] == "predict")
        joined = http.post("/queue/join", json={"data": data, "fn_index": endpoint, "session_hash": session})
        if joined.status_code == 503:
            return f"refused: {joined.json()['detail']}"
        with http.stream("GET", "/queue/data", params={"session_hash": session}) as events:
            messages = (json.loads(line[5:]) for line in events.iter_lines() if line.startswith("data:"))
            output = next(message for message in messages if message["msg"] == "process_completed")["output"]
        if output.get("error"):
            return "broken file named" if not size and output["error"].startswith(name) else f"WRONG: {output['error']}"
        mask = output["data"][0]
        own = (
            mask["orig_name"] == f"{name}-mask.png"
            and Image.open(io.BytesIO(http.get(mask["url"]).content)).size == size
        )
        return "right answer" if own else "WRONG answer"


def main(visitors: int = 20, requests: int = 500, burst: int = 60) -> None:
    """One request in 20 is 12 megapixels, and one in 10 is broken. Then `burst` arrive at once, to fill the queue."""
    with tempfile.TemporaryDirectory() as temp:
        work: list[tuple[Path, tuple[int, int] | None]] = []
        for i in range(requests):
            size = (4000 + i, 3000) if i % 20 == 0 else (400 + i // 25, 280 + i % 25)  # no two alike
            photo = write_photo(Path(temp, f"{i}.jpg"), size, EXAMPLES[i % 7 % 4])
            if broken := i % 10 == 5:
                photo.write_bytes(photo.read_bytes()[:5000])
            work.append((photo, None if broken else size))
        (cache := Path(temp, "cache")).mkdir()

        with server(cache) as (url, pid), ThreadPoolExecutor(visitors) as pool:
            process, start, peaks = psutil.Process(pid), time.perf_counter(), Counter[int]()
            answers = [pool.submit(ask, url, *item) for item in work]
            while (done := sum(answer.done() for answer in answers)) < requests:
                peaks[done // 100] = max(peaks[done // 100], process.memory_info().rss)
                time.sleep(0.1)
            print(f"{time.perf_counter() - start:.0f} s:", dict(Counter(answer.result() for answer in answers)))
            print("peak GB in each 100 requests:", [round(peak / 1e9, 2) for peak in peaks.values()])
            print(f"temporary files: {sum(path.stat().st_size for path in cache.rglob('*')) / 1e6:.0f} MB")
            with ThreadPoolExecutor(burst) as rush:
                print("burst:", dict(Counter(rush.map(lambda _: ask(url, *work[1]), range(burst)))))
            print("afterwards:", ask(url, *work[1]))
        print("left after the server stopped:", list(cache.iterdir()))


if __name__ == "__main__":
    typer.run(main)
