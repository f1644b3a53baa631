// @ts-check
// A waveform is a byte for each twentieth of a second. sound.py makes a report's in the same way.

import { clamp } from "./display.mjs";

export const LEVELS_A_SECOND = 20;
const STEPS_A_DECADE = 50; // of amplitude, down from 255 at full scale

/** @param {Float32Array | Int16Array} samples @param {number} rate */
export function levelsOf(samples, rate) {
  const size = Math.round(rate / LEVELS_A_SECOND);
  const levels = [];
  const fullScale = samples instanceof Int16Array ? 32768 : 1;
  for (let start = 0; start < samples.length; start += size) {
    let energy = 0;
    for (const sample of samples.subarray(start, start + size)) energy += sample * sample;
    const amplitude = Math.sqrt(energy / size) / fullScale;
    levels.push(Math.round(clamp(255 + STEPS_A_DECADE * Math.log10(amplitude), 0, 255)));
  }
  return levels;
}

/** A level's height, from 0 to 1, when `top` fills it. Quiet speech stays visible. @param {number} level @param {number} top */
export const heightOf = (level, top) => Math.min(1, 10 ** ((0.7 * (level - top)) / STEPS_A_DECADE));

/** The level that fills the waveform: nearly the loudest, so that one bang does not flatten the rest. @param {ArrayLike<number>} levels */
export function topOf(levels) {
  const counts = new Uint32Array(256);
  for (let index = 0; index < levels.length; index++) counts[levels[index]]++;
  let [top, above] = [255, 0];
  while (top > 130 && (above += counts[top]) <= levels.length / 100) top--; // and a room's hum is not made to look loud
  return top;
}
