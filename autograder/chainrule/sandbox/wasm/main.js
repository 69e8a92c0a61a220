// The host's main thread. It stays free while Python computes, to pass on frames and to end the process.

import { Worker } from "node:worker_threads";

const INTERRUPT = 3, SIGUSR1 = 10, HEADER = 5;
// The heap has its own limit. This allows for the runtime itself and a worker's files.
const OVERHEAD_MB = 1500;

const memoryMb = Number(Deno.args[1]);
const signal = new Uint8Array(new SharedArrayBuffer(1));
const posted = new Int32Array(new SharedArrayBuffer(4));
const { port1, port2 } = new MessageChannel();
new Worker(new URL("python.js", import.meta.url), {
  workerData: { library: Deno.args[0], memoryMb, signal, posted, port: port2 },
  transferList: [port2],
}).on("exit", Deno.exit).on("error", (error) => {
  console.error(error);
  Deno.exit(1);
});

setInterval(() => Deno.memoryUsage().rss > (memoryMb + OVERHEAD_MB) * 2 ** 20 && Deno.exit(1), 100);

const buffer = new Uint8Array(1 << 16);
let unread = buffer.subarray(0, 0);

async function read(count) {
  const bytes = new Uint8Array(count);
  for (let filled = 0; filled < count;) {
    // The input also ends when the grader is killed outright.
    if (!unread.length) unread = buffer.subarray(0, await Deno.stdin.read(buffer) ?? Deno.exit(0));
    const part = unread.subarray(0, count - filled);
    bytes.set(part, filled);
    filled += part.length;
    unread = unread.subarray(part.length);
  }
  return bytes;
}

while (true) {
  const header = new DataView((await read(HEADER)).buffer);
  const kind = header.getUint8(0), data = await read(header.getUint32(1, true));
  if (kind === INTERRUPT) {
    signal[0] = SIGUSR1;
  } else {
    port1.postMessage({ kind, data }, [data.buffer]);
    Atomics.add(posted, 0, 1);
    Atomics.notify(posted, 0);
  }
}
