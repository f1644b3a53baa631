// @ts-check

import { levelsOf } from "../../viewer/levels.mjs";
import { Review } from "../../viewer/review.mjs";
import { Labels } from "./labels.mjs";
import { Stream } from "./streamdiar.mjs";

/**
 * @import { Server } from "./decoder.mjs"
 * @import { Update } from "./labels.mjs"
 * @import { Source } from "./sources.mjs"
 */

const LATENCY = 1;

/** One source's way through the server, to a take that the viewer can show. It touches no page. */
export class Session {
  /** @type {"opening" | "running" | "finishing" | "ended"} */
  phase = "opening";
  /** The share of a file that has been sent, and the seconds of audio that the source has given. */
  uploaded = 0;
  heard = 0;
  /** Whether all that the source had was labelled. */
  isComplete = false;
  /** Why the labels stopped, if no person stopped them. @type {Error | null} */
  fault = null;
  labels = new Labels();
  #isCancelled = false;
  #connected = Promise.withResolvers();

  /** @param {Server} server @param {Source} source @param {() => void} onChange */
  constructor({ url, token }, source, onChange) {
    this.source = source;
    this.onChange = onChange;
    this.take = {
      review: new Review({ recording: source.name, duration: 0, turns: [] }),
      levels: /** @type {number[]} */ ([]),
      sound: /** @type {Blob | null} */ (null),
    };
    const options = {
      ...source.options,
      latency: source.options.live ? LATENCY : null,
      token,
      patience: Infinity, // the person at the page decides when to give up
      onState: () => {
        if (this.stream.state === "connected") this.#connected.resolve(undefined);
        onChange();
      },
      onUpdate: (/** @type {Update[]} */ ...[update]) => {
        this.labels.add(update);
        onChange();
      },
    };
    this.stream = new Stream(url, options);
  }

  /** The server comes first: nobody should be asked for a microphone, or wait for an upload, in vain. */
  async open() {
    try {
      await Promise.race([this.#connected.promise, this.stream.done]);
      const opening = this.source.open((share) => {
        this.uploaded = share;
        this.onChange();
      });
      await Promise.race([opening, this.stream.done]);
    } catch (error) {
      this.#cancel();
      throw error;
    }
  }

  /** Resolves when there is nothing more to wait for. Whatever fails, the take keeps its sound and its labels. */
  async run() {
    const { source, stream } = this;
    const note = (/** @type {Error} */ fault) => {
      if (!this.#isCancelled) this.fault ??= fault;
      if (!(source.isOnlyCopy && source.options.live)) source.stop(); // a microphone goes on without labels, to be labelled later
      this.onChange();
    };
    this.#enter("running");
    stream.done.catch(note);
    await source.run((samples) => this.#send(samples)).catch(note);
    source.stop();
    this.#enter("finishing");
    await stream.finish().catch(note);
    this.isComplete = !this.fault && !this.#isCancelled;
    this.take.sound = source.sound();
    this.#enter("ended");
    this.showLabels();
  }

  /** Whether the audio has ended and its last labels are on their way, so that stopping could only lose them. */
  get isAlmostDone() {
    return this.phase === "finishing" && this.stream.state === "connected";
  }

  /** End live audio, and wait for its last labels. Anything else ends at once. */
  stop() {
    if (this.phase === "running" && this.source.options.live) this.source.stop();
    else if (!this.isAlmostDone) this.#cancel();
  }

  /** Bring the take up to date. */
  showLabels() {
    const { source, labels, heard, stream } = this;
    const duration = source.options.live || this.isComplete ? heard : labels.finalUntil;
    labels.handTo(this.take.review, { recording: source.name, duration, model: stream.model }, this.phase === "ended");
  }

  /** @param {Int16Array | Float32Array} samples */
  async #send(samples) {
    const rate = this.source.options.sample_rate;
    this.take.levels.push(...levelsOf(samples, rate));
    this.heard = (Math.round(this.heard * rate) + samples.length) / rate;
    this.onChange();
    await this.stream.send(samples).catch(() => {}); // `done` reports it
  }

  #cancel() {
    this.#isCancelled = true;
    this.source.stop();
    this.stream.close();
  }

  /** @param {Session["phase"]} phase */
  #enter(phase) {
    this.phase = phase;
    this.onChange();
  }
}
