// @ts-check
// Where audio comes from.

import { DECODED_RATE, Decoder } from "./decoder.mjs";
import { StreamError } from "./streamdiar.mjs";
import { Tape } from "./tape.mjs";

/**
 * @import { Server } from "./decoder.mjs"
 *
 * @typedef {object} Source
 * @property {string} name
 * @property {{ sample_rate: number, encoding?: string, live: boolean }} options  Its audio, as the server is told.
 * @property {(onProgress: (share: number) => void) => Promise<void>} open
 * @property {(send: (samples: Int16Array | Float32Array) => Promise<unknown>) => Promise<void>} run  Resolves when the audio ends.
 * @property {() => void} stop  At any time, and more than once.
 * @property {() => Blob} sound  What it has given.
 * @property {() => { seconds: number | null, warnings: string[] }} [about]  What a file says of itself.
 * @property {File} [file]
 * @property {boolean} [isOnlyCopy]  Whether its audio exists nowhere but on this page.
 */

const RETRY_MS = 2000;

/** @type {Record<string, string>} */
const MICROPHONE_FAULTS = {
  NotAllowedError:
    "The microphone is blocked. Allow it for this site, with the icon beside the address, and press Start again. " +
    "A file or the demo works without it.",
  NotFoundError: "No microphone was found. Plug one in, or try a file or the demo.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

/** @param {Server} server @returns {Source} */
export function microphone(server) {
  const source = captured("microphone", server, async (context) => {
    try {
      // A browser's own processing is made for calls, and makes voices more alike.
      const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
      const media = await navigator.mediaDevices.getUserMedia({ audio });
      return [context.createMediaStreamSource(media), media.getAudioTracks()[0]];
    } catch (cause) {
      const { name, message } = /** @type {Error} */ (cause);
      throw new Error(MICROPHONE_FAULTS[name] ?? `The microphone could not be opened: ${message}`, { cause });
    }
  });
  return { ...source, isOnlyCopy: true };
}

/** @param {Server} server @returns {Source} */
export function demo(server) {
  return captured("demo", server, async (context) => {
    const response = await fromServer(server, fetch("demo.opus"));
    const player = new AudioBufferSourceNode(context, {
      buffer: await context.decodeAudioData(await response.arrayBuffer()),
    });
    player.connect(context.destination);
    player.start();
    return [player, player];
  });
}

/** @param {Server} server @param {File} chosen @returns {Source} */
export function file(server, chosen) {
  /** @type {Decoder | undefined} */
  let decoder;
  let isStopped = false;
  /** @type {Blob[]} */
  const frames = [];

  /** The next piece. If the server was lost, it gets the file again, and what we have is passed over. */
  async function next() {
    for (let isLost = false; !isStopped; isLost = true) {
      try {
        if (isLost) {
          await (decoder = new Decoder(server, chosen)).upload();
          for (let passed = 0; passed < frames.length; passed++) await decoder.next();
        }
        return await decoder?.next();
      } catch (error) {
        const mayPass =
          error instanceof StreamError && ["unreachable", "busy", "idle", "shutting_down"].includes(error.code);
        if (isStopped) break;
        if (!mayPass) throw error;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    return null;
  }

  return {
    name: chosen.name.replace(/(?<=.)\.[^.]*$/, ""),
    file: chosen,
    options: { sample_rate: DECODED_RATE, encoding: "f32le", live: false },
    open: (onProgress) => (decoder = new Decoder(server, chosen)).upload(onProgress),
    async run(send) {
      for (let piece; (piece = await next());) {
        frames.push(piece.mp3);
        await send(piece.samples);
      }
    },
    stop() {
      isStopped = true;
      decoder?.close();
    },
    sound: () => new Blob(frames, { type: "audio/mpeg" }),
    about: () => ({ seconds: decoder?.seconds ?? null, warnings: decoder?.warnings ?? [] }),
  };
}

/** The same audio once more: a file from its start, and live sound from what was kept of it. @param {Server} server @param {Source} source @returns {Source} */
export function again(server, source) {
  if (source.file && !source.isOnlyCopy) return file(server, source.file);
  const sound = source.sound();
  return {
    ...file(server, new File([sound], `${source.name}.wav`)),
    sound: () => sound,
    isOnlyCopy: source.isOnlyCopy,
  };
}

/** What the page fails to load is the server's fault, and not the microphone's. @template T @param {Server} server @param {Promise<T>} loading */
export function fromServer({ url }, loading) {
  return loading.catch(() => Promise.reject(new StreamError("unreachable", `cannot reach the server at ${url.host}`)));
}

/**
 * Live sound from an audio node, until its origin (a track or a player) ends.
 * @param {string} name @param {Server} server
 * @param {(context: AudioContext) => Promise<[AudioNode, MediaStreamTrack | AudioScheduledSourceNode]>} connect
 * @returns {Source}
 */
function captured(name, server, connect) {
  if (!isSecureContext) throw new Error("Browsers allow live audio only on https:// or localhost. A file still works.");
  const [context, tape] = [new AudioContext(), new Tape()];
  /** @type {PromiseWithResolvers<void>} */
  const { promise: ended, resolve: stop } = Promise.withResolvers();
  ended.then(() => context.close());
  /** @type {MessagePort} */
  let port;
  return {
    name,
    options: { sample_rate: context.sampleRate, live: true },
    async open() {
      await fromServer(server, context.audioWorklet.addModule(new URL("capture.mjs", import.meta.url)));
      const capture = new AudioWorkletNode(context, "capture", {
        numberOfOutputs: 0,
        channelCount: 1,
        channelCountMode: "explicit",
      });
      const [node, origin] = await connect(context);
      origin.onended = () => stop();
      ended.then(() => origin.stop());
      node.connect(capture);
      port = capture.port;
    },
    async run(send) {
      port.onmessage = ({ data }) => {
        tape.add(data);
        send(data); // a microphone cannot wait for the server
      };
      await ended;
      port.onmessage = null;
    },
    stop: () => stop(),
    sound: () => tape.toWav(context.sampleRate),
  };
}
