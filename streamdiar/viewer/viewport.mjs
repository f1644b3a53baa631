// @ts-check

import { clamp } from "./display.mjs";

/** @import { Span } from "./turns.mjs" */

const LEAST_SECONDS = 4;
const CLOSE_SECONDS = 60; // at which a short turn is still easy to see

/** The part of a recording that the timeline shows. */
export class Viewport {
  start = 0;
  length = 1;
  /** Whether a person has zoomed or scrolled, after which a live stream no longer moves it. */
  isHeld = false;
  #duration = 1;

  get end() {
    return this.start + this.length;
  }

  get canZoomIn() {
    return this.length > LEAST_SECONDS;
  }

  get canZoomOut() {
    return this.length < this.#duration;
  }

  /** Unless it is held, show the last `seconds` of this duration. @param {number} duration */
  track(duration, seconds = duration) {
    this.#duration = duration || 1;
    if (this.isHeld) this.#place(this.start, this.length);
    else this.#place(Infinity, seconds);
  }

  /** @param {number} factor @param {number} anchor  A time that stays where it is, if it is in view. */
  zoom(factor, anchor) {
    const share = this.shows(anchor) ? (anchor - this.start) / this.length : 0.5;
    const length = clamp(this.length / factor, LEAST_SECONDS, this.#duration);
    this.#place(this.start + share * (this.length - length), length);
    this.isHeld = this.canZoomOut;
  }

  /** @param {number} seconds */
  scroll(seconds) {
    this.#place(this.start + seconds, this.length);
    this.isHeld = this.canZoomOut;
  }

  /** @param {number} time */
  shows(time) {
    return this.start <= time && time <= this.end;
  }

  /** Turn the page, if a time is out of view. @param {number} time */
  reveal(time) {
    if (!this.shows(time)) this.scroll(time - this.length / 10 - this.start);
  }

  /** Come close enough to a span to judge it. @param {Span} span */
  inspect({ start, end }) {
    const isFar = this.length > 2 * CLOSE_SECONDS;
    if (isFar) this.zoom(this.length / CLOSE_SECONDS, start);
    if (isFar || !this.shows(start) || !this.shows(end)) this.scroll(start - this.length / 4 - this.start);
  }

  /** @param {number} start @param {number} length */
  #place(start, length) {
    this.length = Math.min(length || 1, this.#duration);
    this.start = clamp(start, 0, this.#duration - this.length);
  }
}
