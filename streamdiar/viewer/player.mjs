// @ts-check

import { clamp } from "./display.mjs";

/** @import { Span } from "./turns.mjs" */

/** The playhead, and the sound if there is any. */
export class Player {
  duration = 0;
  audio = new Audio();
  /** Counts the jumps, so that a view can tell one from plain playing. */
  seeks = 0;
  #time = 0; // while there is no sound
  #until = Infinity;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    for (const type of ["play", "pause", "seeked", "error"]) this.audio.addEventListener(type, onChange);
    this.audio.addEventListener("timeupdate", () => this.keepWatch());
  }

  get hasSound() {
    return this.audio.hasAttribute("src") && !this.audio.error;
  }

  get isPlaying() {
    return this.hasSound && !this.audio.paused;
  }

  get time() {
    return Math.min(this.hasSound ? this.audio.currentTime : this.#time, this.duration);
  }

  /** @param {Blob | null} sound */
  load(sound) {
    const { time, audio } = this;
    URL.revokeObjectURL(audio.src);
    if (sound) audio.src = URL.createObjectURL(sound);
    else audio.removeAttribute("src");
    audio.load();
    this.seek(time);
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.audio.playbackRate = this.audio.defaultPlaybackRate = speed;
  }

  /** @param {number} time */
  seek(time) {
    this.#time = clamp(time, 0, this.duration);
    this.#until = Infinity;
    if (this.hasSound) this.audio.currentTime = this.#time;
    this.seeks++;
    this.onChange();
  }

  /** @param {number} time */
  playFrom(time) {
    this.seek(time);
    this.#play();
  }

  /** Play this much, and wait there. @param {Span} span */
  playOnly({ start, end }) {
    this.playFrom(start);
    this.#until = end;
  }

  toggle() {
    if (this.isPlaying) this.audio.pause();
    else if (this.time >= this.duration) this.playFrom(0);
    else this.#play();
  }

  /** Pause at the end of what was to be played. */
  keepWatch() {
    if (this.time < Math.min(this.#until, this.duration)) return;
    this.audio.pause();
    if (this.hasSound && this.time > this.#until) this.audio.currentTime = this.#until; // and not in the next turn
    this.#until = Infinity;
  }

  #play() {
    if (this.hasSound) this.audio.play().catch(this.onChange); // as when a pause overtakes it
  }
}
