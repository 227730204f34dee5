"""Start app.py under the real `spaces` package in ZeroGPU mode, with stand-ins for its scheduler and its GPU."""

import os
import runpy
import time
from pathlib import Path
from types import SimpleNamespace

from spaces import zero

PARENT, pack = os.getpid(), zero.torch.pack


def pack_and_tell():
    size = pack()
    print(f"bytes moved to CUDA: {size}")
    return size


def schedule(request=None, **_):
    print(f"token: {zero.client._get_headers(request).get('x-ip-token')}")
    if (refuse := Path(os.environ["REFUSE_WHILE_THIS_EXISTS"])).exists():
        import gradio

        raise RuntimeError("the scheduler failed") if refuse.read_text() else gradio.Error("over quota")
    time.sleep(10 * os.path.exists(os.environ["WAIT_WHILE_THIS_EXISTS"]))
    return SimpleNamespace(allowToken="token", nvidiaIndex=0, nvidiaUUID="none", idle=False)


zero.client.startup_report = lambda: print("reported to the scheduler")
zero.client.schedule = schedule
zero.client.allow = zero.client.release = zero.client.duration_warning = zero.torch.move = lambda *_, **__: None
zero.torch.init = lambda _: print(f"forked: {os.getpid() != PARENT}")
zero.torch.pack = pack_and_tell
runpy.run_path("app.py", run_name="__main__")
