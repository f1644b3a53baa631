// @ts-check

import { oncePerFrame } from "./dom.mjs";
import { Player } from "./player.mjs";
import { Review } from "./review.mjs";
import { Viewport } from "./viewport.mjs";

/**
 * @typedef {object} Take  A recording and the work on it.
 * @property {Review} review
 * @property {ArrayLike<number>} levels  Its waveform.
 * @property {Blob | null} sound
 *
 * @typedef {object} Progress  Of a stream that is still being labelled.
 * @property {number} seconds  Where the timeline ends.
 * @property {number} window  How many of those seconds are shown.
 * @property {string[]} speaking
 */

/** What the parts of the viewer share. Each draws itself from this, at most once a frame. */
export class Scene {
  /** @type {Take} */
  take = { review: new Review({ recording: "", duration: 0, turns: [] }), levels: [], sound: null };
  /** @type {Progress | null} */
  stream = null;
  player = new Player(() => this.refresh());
  viewport = new Viewport();
  /** Rises when every canvas must be drawn again: for a new size, or between light and dark. */
  canvasEpoch = 0;
  /** @type {Map<string, unknown[]>} */
  #seen = new Map();

  /** @param {() => void} render */
  constructor(render) {
    this.refresh = oncePerFrame(render);
  }

  get review() {
    return this.take.review;
  }

  redraw() {
    this.canvasEpoch++;
    this.refresh();
  }

  /** Whether any of these values differs from when `name` last asked. */
  changed = (/** @type {string} */ name, /** @type {unknown[]} */ ...values) => {
    const before = this.#seen.get(name);
    this.#seen.set(name, values);
    return before?.length !== values.length || values.some((value, index) => value !== before[index]);
  };
}
