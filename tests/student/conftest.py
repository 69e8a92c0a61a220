"""One real kernel for all these tests, driven as JupyterLab drives it."""

import os
from textwrap import dedent

import pytest
from jupyter_client.manager import start_new_kernel

from support import chainrule, notebook

FRESH = """
get_ipython().run_line_magic("reset", "-f in")
get_ipython().run_line_magic("reset", "-f")
import os, chainrule.student.kernel, chainrule.student.live
vars(chainrule.student.kernel.JOURNAL).update(vars(chainrule.student.kernel.Journal()))
chainrule.student.live.lend({{}})
os.chdir({folder!r})
"""
IMPORTS = "import numpy as np\nfrom chainrule import check, demo, earlier"


class Lab:
    def __init__(self, client, workspace):
        self.client, self.workspace, self.saves = client, workspace, 0

    def open(self, lesson):
        (self.path,) = (self.workspace / lesson).glob("*.ipynb")
        self.run(FRESH.format(folder=str(self.path.parent)))
        self.run(IMPORTS)

    def save(self, *cells, path=None):
        (path := path or self.path).write_text(notebook(IMPORTS, *cells), encoding="utf-8")
        self.saves += 1
        os.utime(path, (self.saves, self.saves))

    def run(self, code, **metadata):
        """What the cell shows as text. `outputs` has the rest."""
        content = {"code": dedent(code), "silent": False, "store_history": True, "stop_on_error": False}
        request = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(request)
        self.outputs, shown = {}, ""
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if content.get("execution_state") == "idle":
                return shown
            self.outputs[kind] = content
            shown += content.get("text", content.get("ename", "")) or content.get("data", {}).get("text/plain", "")


@pytest.fixture(scope="session")
def kernel_client():
    manager, client = start_new_kernel()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def workspace(tmp_path):
    assert chainrule("start", tmp_path).returncode == 0
    return tmp_path


@pytest.fixture
def lab(kernel_client, workspace):
    lab = Lab(kernel_client, workspace)
    lab.open("02-forward")
    return lab
