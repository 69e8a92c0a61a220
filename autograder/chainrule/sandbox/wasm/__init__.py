"""Workers in WebAssembly: Pyodide, under Deno, on any operating system."""
