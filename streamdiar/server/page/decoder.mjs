// @ts-check
// The server decodes files, so that every codec works and times are the command line's. uploads.py is the other end.

import { StreamError, subprotocols } from "./streamdiar.mjs";

export const DECODED_RATE = 16000;
const UPLOAD_BYTES = 1 << 20;
const KEEP_ALIVE_MS = 5000;

/** @typedef {{ url: URL, token: string }} Server */

/** One file on the server, which gives its sound back a piece at a time. */
export class Decoder {
  /** The file's length, if its header states one. @type {number | null} */
  seconds = null;
  /** What was wrong with the file, though it could be read. @type {string[]} */
  warnings = [];
  #socket;
  /** @type {PromiseWithResolvers<any>} */
  #answer = Promise.withResolvers();
  /** @type {Error | null} */
  #fault = null;
  #timer = 0;

  /** @param {Server} server @param {File} file */
  constructor({ url, token }, file) {
    this.file = file;
    const address = new URL(`v1/decode?${new URLSearchParams({ name: file.name, bytes: String(file.size) })}`, url);
    this.#socket = new WebSocket(address, subprotocols(token));
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onclose = () => this.#fail(new StreamError("unreachable", `cannot reach the server at ${url.host}`));
    this.#socket.onopen = () => {
      this.#timer = window.setInterval(() => this.#socket.send('{"type":"keep_alive"}'), KEEP_ALIVE_MS);
    };
    this.#socket.onmessage = ({ data }) => {
      const message = typeof data === "string" ? JSON.parse(data) : data;
      if (message.type === "error") this.#fail(new StreamError(message.code, message.message));
      else if (message.type === "warning") this.warnings.push(message.message);
      else this.#answer.resolve(message);
    };
  }

  /** Resolves once the file is known to have sound. @param {(share: number) => void} onProgress */
  async upload(onProgress = () => {}) {
    let answer = await this.#answer.promise;
    for (let start = 0; start < this.file.size; start += UPLOAD_BYTES) {
      answer = await this.#ask(await this.file.slice(start, start + UPLOAD_BYTES).arrayBuffer());
      onProgress(Math.min(1, (start + UPLOAD_BYTES) / this.file.size));
    }
    this.seconds = answer.seconds;
  }

  /** The next few seconds, as samples and as MP3, or null after the last. */
  async next() {
    const piece = await this.#ask('{"type":"more"}');
    if (!(piece instanceof ArrayBuffer)) return null;
    const [count] = new Uint32Array(piece, 0, 1);
    return { samples: new Float32Array(piece, 4, count), mp3: new Blob([piece.slice(4 + 4 * count)]) };
  }

  close() {
    this.#fail(new StreamError("closed", "the file was closed"));
  }

  /** @param {string | ArrayBuffer} message */
  #ask(message) {
    if (this.#fault) throw this.#fault;
    this.#answer = Promise.withResolvers();
    this.#socket.send(message);
    return this.#answer.promise;
  }

  /** @param {Error} fault */
  #fail(fault) {
    this.#answer.reject((this.#fault ??= fault));
    clearInterval(this.#timer);
    this.#socket.close();
  }
}

/** A recording as the small MP3 that reports hold. @param {Server} server @param {Blob} sound */
export async function compress(server, sound) {
  const decoder = new Decoder(server, new File([sound], "the recording"));
  try {
    await decoder.upload();
    const frames = [];
    for (let piece; (piece = await decoder.next());) frames.push(piece.mp3);
    return new Blob(frames, { type: "audio/mpeg" });
  } finally {
    decoder.close();
  }
}
