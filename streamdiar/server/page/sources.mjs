// Where audio comes from. A source is { name, options, seconds?, run(send), stop() }: `run` passes samples to
// `send` and resolves when they end, and `options` describe them to the server. Only a file has `seconds`.

const FILE_RATE = 16000;
const LARGEST_FILE_MB = 200; // a browser decodes a file whole, in memory

const MICROPHONE_FAULTS = {
  NotAllowedError:
    "The microphone is blocked. Allow it for this site, with the icon beside the address, and press Start again. " +
    "A file or the demo works without it.",
  NotFoundError: "No microphone was found. Plug one in, or try a file or the demo.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

export async function microphone() {
  const context = audioContext();
  let track;
  try {
    // A browser's own processing is made for calls, and makes voices more alike.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    const media = await navigator.mediaDevices.getUserMedia({ audio });
    [track] = media.getAudioTracks();
    return await captured("microphone", context, context.createMediaStreamSource(media), track);
  } catch (error) {
    track?.stop();
    context.close();
    throw new Error(MICROPHONE_FAULTS[error.name] ?? `The microphone could not be opened: ${error.message}`);
  }
}

export async function demo() {
  const context = audioContext();
  try {
    const buffer = await context.decodeAudioData(await (await fetch("demo.opus")).arrayBuffer());
    const player = new AudioBufferSourceNode(context, { buffer });
    player.connect(context.destination);
    const source = await captured("demo", context, player, player);
    player.start();
    return source;
  } catch (error) {
    context.close();
    throw new Error(`The demo could not be played: ${error.message}`);
  }
}

export async function file(chosen) {
  if (chosen.size > LARGEST_FILE_MB * 1e6) {
    throw new Error(`${chosen.name} is over ${LARGEST_FILE_MB} MB. For long recordings, use streamdiar diarize.`);
  }
  let buffer;
  try {
    buffer = await new OfflineAudioContext(1, 1, FILE_RATE).decodeAudioData(await chosen.arrayBuffer());
  } catch {
    throw new Error(`${chosen.name} is not audio that this browser can decode.`);
  }
  const channels = Array.from({ length: buffer.numberOfChannels }, (_, index) => buffer.getChannelData(index));
  let stopped = false;
  return {
    name: chosen.name.replace(/(?<=.)\.[^.]*$/, ""),
    seconds: buffer.duration,
    // The server mixes the channels: unlike a plain average, it copes with one that is inverted.
    options: { sample_rate: FILE_RATE, channels: channels.length, encoding: "f32le", live: false },
    stop: () => (stopped = true),
    async run(send) {
      for (let start = 0; start < buffer.length && !stopped; start += FILE_RATE) {
        const samples = new Float32Array(Math.min(FILE_RATE, buffer.length - start) * channels.length);
        for (let index = 0; index < samples.length; index++) {
          samples[index] = channels[index % channels.length][start + Math.floor(index / channels.length)];
        }
        await send(samples);
      }
    },
  };
}

function audioContext() {
  if (!isSecureContext) throw new Error("Browsers allow live audio only on https:// or localhost. A file still works.");
  return new AudioContext();
}

/** `node`'s sound, until `origin` (a track or a player) ends. */
async function captured(name, context, node, origin) {
  await context.audioWorklet.addModule("capture.mjs");
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  node.connect(capture);
  let stop;
  const ended = new Promise((resolve) => (stop = origin.onended = resolve)).then(() => {
    capture.port.onmessage = null;
    origin.stop();
    context.close();
  });
  return {
    name,
    options: { sample_rate: context.sampleRate },
    stop,
    run(send) {
      capture.port.onmessage = ({ data }) => send(data).catch(stop);
      return ended;
    },
  };
}
