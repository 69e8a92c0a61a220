// The thread that runs Python. Each run starts from a copy of the same heap, with a new folder.
//
// WebAssembly reaches outside its heap only through its imports. After the first run, which loads NumPy, all imports
// but the harmless ones are shut. So no student's code runs JavaScript, and Deno's permissions are a second wall.

import { pathToFileURL } from "node:url";
import { receiveMessageOnPort, workerData } from "node:worker_threads";

const DATA = 0, START = 1, IDLE = 2, PREPARE = 4, HEADER = 5;
const EACCES = 2, MB = 2 ** 20;
const { library, memoryMb, signal, posted, port } = workerData;

const words = (text) => text.trim().split(/\s+/);
const calls = (text) => words(text).map((name) => `__syscall_${name}`);
// These touch only the heap, the clock and the files in memory.
const OPEN = new Set([
  ...calls(`chdir dup dup3 faccessat fchdir fcntl64 fdatasync fstat64 ftruncate64 getcwd getdents64 ioctl lstat64 mkdirat
    newfstatat openat poll readlinkat renameat rmdir stat64 symlinkat truncate64 unlinkat`),
  ...words(`fd_close fd_fdstat_get fd_pread fd_pwrite fd_read fd_seek fd_sync fd_write clock_res_get clock_time_get
    emscripten_date_now emscripten_get_now emscripten_get_heap_max emscripten_resize_heap random_get _gmtime_js
    _localtime_js _mktime_js _timegm_js _tzset_js _Py_CheckEmscriptenSignals_Helper _PyEM_TrampolineCall_JS`),
]);
// These do nothing, and return this. Any other import ends the run.
const ANSWERS = new Map([
  ...calls("chmod fadvise64 fchmod fchmodat2 getuid32_js umask_js utimensat").map((name) => [name, 0]),
  ...words("can_run_sync_js _try_fcntl64 _setitimer_js _emscripten_runtime_keepalive_clear").map((name) => [name, 0]),
  ...[...calls("socket pipe mknodat statfs64"), "_mmap_js", "_emscripten_system"].map((name) => [name, -EACCES]),
  ["_maybe_poll_async", null],
  ["getaddrinfo", -2],
]);
let sealed = false, heapLimit = Infinity;

function guard(imports) {
  const resize = imports.emscripten_resize_heap;
  imports.emscripten_resize_heap = Object.assign((size) => size >>> 0 <= heapLimit && resize(size), resize);
  for (const [name, original] of Object.entries(imports)) {
    if (typeof original !== "function" || OPEN.has(name)) continue;
    imports[name] = Object.assign((...args) => {
      if (ANSWERS.has(name)) return ANSWERS.get(name);
      if (sealed) throw new Error(`${name} is shut`);
      return original(...args);
    }, original);
  }
}

function receive() {
  while (true) {
    const seen = Atomics.load(posted, 0), received = receiveMessageOnPort(port);
    if (received) return received.message;
    Atomics.wait(posted, 0, seen);
  }
}

function send(kind, data = []) {
  const frame = new Uint8Array(HEADER + data.length), header = new DataView(frame.buffer);
  header.setUint8(0, kind);
  header.setUint32(1, data.length, true);
  frame.set(data, HEADER);
  for (let sent = 0; sent < frame.length;) sent += Deno.stdout.writeSync(frame.subarray(sent));
}

/** Writes out what `bundle.py` packed. */
function unpack(FS, bundle) {
  let start = bundle.indexOf(0) + 1;
  const folders = new Set();
  for (const [path, size] of JSON.parse(new TextDecoder().decode(bundle.subarray(0, start - 1)))) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) FS.mkdirTree(folder);
    folders.add(folder);
    // Compiled modules stay valid only while their sources keep one date.
    Object.assign(FS.create(path, 0o644), { contents: bundle.subarray(start, start += size), usedBytes: size, mtime: 0 });
  }
}

let unread = new Uint8Array();
const CHANNEL = {
  read(_stream, heap, offset, length) {
    if (!unread.length) {
      const { kind, data } = receive();
      if (kind !== DATA) throw new Error("stopped");
      unread = data;
    }
    const part = unread.subarray(0, length);
    heap.set(part, offset);
    unread = unread.subarray(part.length);
    return part.length;
  },
  write(_stream, heap, offset, length) {
    const part = heap.subarray(offset, offset + Math.min(length, MB));
    send(DATA, part);
    return part.length;
  },
};

async function boot() {
  const folder = Deno.cwd();
  const load = (name) => import(pathToFileURL(name).href);
  const [{ loadPyodide }, { default: create }] = await Promise.all([load("pyodide.mjs"), load("pyodide.asm.mjs")]);
  // With these, Pyodide would make imports that are not functions, which `guard` cannot shut.
  delete WebAssembly.Suspending;
  delete WebAssembly.promising;
  return loadPyodide({
    indexURL: folder,
    stdLibURL: "empty.zip",
    lockFileContents: Deno.readTextFileSync("pyodide-lock.json"),
    jsglobals: {},
    _sysExecutable: "python",
    env: { HOME: "/", PYTHONPATH: "/lib/python3.14", PYTHONHASHSEED: "0", PYTHONUTF8: "1", LANG: "C.UTF-8" },
    stdout: console.error,
    fsInit: (FS) => unpack(FS, Deno.readFileSync(library)),
    createPyodideModule(settings) {
      const { instantiateWasm } = settings;
      settings.instantiateWasm = (imports, done) => (guard(imports.env), instantiateWasm(imports, done));
      return create(settings);
    },
  });
}

const pyodide = await boot(), { FS, _module: python } = pyodide;
Deno.permissions.revokeSync({ name: "read" });
for (const name of words("read write net env run ffi sys")) {
  if (Deno.permissions.querySync({ name }).state === "granted") throw new Error(`Deno still grants ${name}`);
}
pyodide.setInterruptBuffer(signal);
FS.registerDevice(FS.makedev(99, 0), CHANNEL);
FS.mkdev("/dev/channel", FS.makedev(99, 0));
const stack = python.stackSave(), command = python.stringToNewUTF8("exec(open('/work/.start').read(), {})");
let heap, names, inode, resident;

function seal() {
  FS.destroyNode(FS.root.contents.work);
  for (const name of words("stdin stdout stderr tty tty1")) FS.unlink(`/dev/${name}`);
  const protect = (node) => {
    if (!FS.isChrdev(node.mode)) node.mode &= ~0o222;
    if (FS.isDir(node.mode)) Object.values(node.contents).forEach(protect);
  };
  protect(FS.root);
  [names, inode, resident] = [FS.nameTable.slice(), FS.nextInode, Deno.memoryUsage().rss];
  sealed = true;
}

function reset() {
  python.HEAPU8.set(heap);
  python.HEAPU8.fill(0, heap.length);
  python._emscripten_stack_init();
  python.stackRestore(stack);
  // New nodes go to the front of the table's chains, so its old copy knows none of them.
  [FS.nameTable, FS.nextInode, FS.streams] = [names.slice(), inode, []];
  delete FS.root.contents.work;
}

/** Returns whether the script ran to its end. */
function run(files) {
  FS.ignorePermissions = true;
  unpack(FS, files);
  FS.chdir("/work");
  while (sealed && FS.streams.length < 3) FS.open("/dev/null", "r+");
  FS.ignorePermissions = false;
  [signal[0], unread] = [0, new Uint8Array()];
  try {
    return python._PyRun_SimpleString(command) === 0;
  } catch (error) {
    if (!sealed) throw error;
  }
}

while (true) {
  const { kind, data } = receive();
  if (kind !== START && kind !== PREPARE) continue;
  const finished = run(data);
  if (kind === PREPARE) {
    if (!finished) break;
    heap = python.HEAPU8.slice();
    heapLimit = heap.length + memoryMb * MB;
    if (!sealed) seal();
  }
  // A heap never shrinks, and a new process costs less than clearing a large one for every later run.
  if (python.HEAPU8.length > heap.length + 64 * MB || Deno.memoryUsage().rss > resident + 512 * MB) break;
  send(IDLE);
  reset();
}
Deno.exit(0);
