// Plays the script of test_calls.py from standard input, and prints each update, refusal and state as a line of JSON.

import { json } from "node:stream/consumers";

import { Stream } from "../../clients/streamdiar.mjs";

const print = (value) => console.log(JSON.stringify(value));
const script = await json(process.stdin);
const stream = new Stream(process.argv[2], { live: false, checkpoint_every: 5, onUpdate: print, onState: print });
for (const [verb, first, second] of script) {
  if (verb === "push") await stream.send(Uint8Array.fromBase64(first));
  else if (verb === "enroll") await stream.enroll(first, Uint8Array.fromBase64(second));
  else if (verb === "pause") await new Promise((resolve) => process.once("SIGUSR2", resolve, print("paused")));
  else await stream[verb](first, second).catch((error) => print(error.code));
}
await stream.finish();
