"""Many files as one block of bytes, which `python.js` unpacks: a list of paths and sizes, a zero, and the contents."""

import json
from collections.abc import Mapping


def bundle(files: Mapping[str, bytes]) -> bytes:
    index = json.dumps([(path, len(data)) for path, data in files.items()])
    return b"".join([index.encode(), b"\0", *files.values()])
