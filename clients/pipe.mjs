// Print who speaks in 16 kHz mono 16-bit PCM on standard input. Needs Node 26.
//
//   ffmpeg -i meeting.mp3 -f s16le -ar 16000 -ac 1 - | node clients/pipe.mjs ws://localhost:7007

import { Stream } from "./streamdiar.mjs";

const options = {
  live: false,
  token: process.env.STREAMDIAR_TOKEN,
  onState: (state) => console.error(state),
  onUpdate({ final }) {
    for (const { start, end, speaker } of final) console.log(start.toFixed(2), end.toFixed(2), speaker);
  },
};

try {
  const stream = new Stream(process.argv[2] ?? "ws://localhost:7007", options);
  for await (const audio of process.stdin) await stream.send(audio);
  await stream.finish();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
