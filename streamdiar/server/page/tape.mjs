// @ts-check

const PIECE_BLOCKS = 200; // ten seconds, which then become a blob that the browser may move to disk

/** Keeps 16-bit mono audio, so that it can be played, saved or labelled again. */
export class Tape {
  /** @type {Blob[]} */
  #pieces = [];
  /** @type {Int16Array<ArrayBuffer>[]} */
  #blocks = [];

  /** @param {Int16Array<ArrayBuffer>} block */
  add(block) {
    if (this.#blocks.push(block) === PIECE_BLOCKS) this.#pieces.push(new Blob(this.#blocks.splice(0)));
  }

  /** @param {number} rate */
  toWav(rate) {
    const data = new Blob([...this.#pieces, ...this.#blocks]);
    const size = (/** @type {number} */ bytes) => Uint32Array.of(Math.min(bytes, 2 ** 32 - 1));
    const format = [Uint16Array.of(1, 1), Uint32Array.of(rate, 2 * rate), Uint16Array.of(2, 16)];
    return new Blob(["RIFF", size(36 + data.size), "WAVEfmt ", size(16), ...format, "data", size(data.size), data], {
      type: "audio/wav",
    });
  }
}
