"""Why the WebAssembly sandbox cannot be used."""

from chainrule.sandbox.forkserver import CannotConfine


class WasmUnavailable(CannotConfine):
    def __str__(self) -> str:
        return f"The WebAssembly sandbox cannot be used, and nothing was graded: {self.args[0]}"
