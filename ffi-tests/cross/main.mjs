// node main.mjs DIGEST.wasm MODEL...: what main.c does, for WebAssembly.
import { readFileSync } from "node:fs";

const [module, ...models] = process.argv.slice(2);
let subject = "random";

const report = (what, type, digest) =>
  console.log(subject, text(what), text(type), BigInt.asUintN(64, digest).toString(16));
const { instance } = await WebAssembly.instantiate(readFileSync(module), { env: { report } });
const { memory, arbolet_instruction_set, digest_model, digest_random } = instance.exports;

function text(address) {
  const bytes = Buffer.from(memory.buffer, address);
  return bytes.toString("utf8", 0, bytes.indexOf(0));
}

function check(error) {
  if (error) throw new Error(`${subject}: ${text(error)}`);
}

console.log(text(arbolet_instruction_set()));
check(digest_random());
const PAGE = 65536;
const room = memory.grow(128) * PAGE;
for (subject of models) {
  const bytes = readFileSync(subject);
  new Uint8Array(memory.buffer, room, 128 * PAGE).set(bytes);
  check(digest_model(room, bytes.length, false));
}
