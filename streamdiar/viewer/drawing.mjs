// @ts-check
// Everything that is drawn on a canvas. The greys are translucent, so that they suit light and dark pages.

import { clock, colourOf } from "./display.mjs";
import { heightOf, LEVELS_A_SECOND, topOf } from "./levels.mjs";
import { intersects, isUnsure, lengthOf } from "./turns.mjs";

/**
 * @import { Survey } from "./review.mjs"
 * @import { Span, Stretch, Turn } from "./turns.mjs"
 */

const [GREY, GRID] = ["#8a93a580", "#8a93a52b"];
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const TICK_PIXELS = 72;
const RULER_PIXELS = 24;
const BAR_PIXELS = 3;
const SLIVERS_SHARE = 0.15; // of a lane, at most

/** A canvas, cleared, with a span of time across its width. */
class Sheet {
  /** @param {HTMLCanvasElement} canvas @param {Span} view */
  constructor(canvas, view) {
    this.view = view;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.style = getComputedStyle(canvas);
    const [width, height] = [this.width, this.height].map((pixels) => Math.round(pixels * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.reset();
    this.pen.scale(devicePixelRatio, devicePixelRatio);
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.view.start) * this.width) / lengthOf(this.view);
  }

  /** Draw the ruler's lines, and give their times. */
  grid() {
    const least = (lengthOf(this.view) * TICK_PIXELS) / Math.max(1, this.width);
    const spacing = TICK_SECONDS.find((seconds) => seconds >= least) ?? 3600 * Math.ceil(least / 3600);
    const times = [];
    for (let time = Math.floor(this.view.start / spacing) * spacing; time < this.view.end; time += spacing)
      times.push(time);
    this.pen.fillStyle = GRID;
    for (const time of times) this.pen.fillRect(Math.round(this.x(time)), 0, 1, this.height);
    return times;
  }

  /**
   * Begin the path of a span's block, and give its left and right.
   * @param {Span} span @param {number} among  A sliver is widened to a pixel, unless so many would fill the lane.
   */
  block({ start, end }, among = 1, grown = 0) {
    const [left, right] = [Math.max(-10, this.x(start)), Math.min(this.width + 10, this.x(end))];
    const least = Math.min(1, (SLIVERS_SHARE * this.width) / among);
    const width = right - left > 4 ? right - left - 1 : Math.max(least, right - left); // a split shows as a hairline
    const top = Math.round(this.height * 0.19) - grown;
    this.pen.beginPath();
    if (width > 4 || grown) this.pen.roundRect(left - grown, top, width + 2 * grown, this.height - 2 * top, 4 + grown);
    else this.pen.rect(left, top, width, this.height - 2 * top); // much quicker, and there can be thousands
    return [left, left + width];
  }

  /** @template {Span} T @param {T[]} spans */
  visible(spans) {
    return spans.filter((span) => intersects(span, this.view));
  }
}

/**
 * Gives the colour of whoever talks most in each of a run of spans, which must come in order.
 * @param {Survey} result @returns {(span: Span) => string | undefined}
 */
function colourist({ stretches, pending, lanes }) {
  let first = 0;
  return (span) => {
    while (stretches[first]?.end <= span.start) first++;
    const seconds = new Map();
    for (let index = first; stretches[index]?.start < span.end; index++) {
      const { start, end, speakers } = stretches[index];
      const shared = Math.min(end, span.end) - Math.max(start, span.start);
      seconds.set(speakers.at(-1), (seconds.get(speakers.at(-1)) ?? 0) + shared);
    }
    const speaker =
      [...seconds].sort(([, a], [, b]) => b - a)[0]?.[0] ?? pending.find((t) => intersects(t, span))?.speaker;
    const lane = lanes.get(speaker);
    return lane === undefined ? undefined : colourOf(lane);
  };
}

/**
 * The ruler, and the waveform in its speakers' colours.
 * @param {HTMLCanvasElement} canvas @param {Span} view @param {Survey} result @param {ArrayLike<number>} levels
 */
export function drawWave(canvas, view, result, levels) {
  const sheet = new Sheet(canvas, view);
  const { pen, width, height } = sheet;
  const ticks = sheet.grid();
  Object.assign(pen, { fillStyle: sheet.style.color, font: `11px ${sheet.style.fontFamily}` });
  for (const time of ticks) {
    const left = sheet.x(time) + 6;
    if (left >= 0 && left + pen.measureText(clock(time)).width <= width) pen.fillText(clock(time), left, 15);
  }

  const [room, colourAt] = [height - RULER_PIXELS - 6, colourist(result)];
  const step = (lengthOf(view) * BAR_PIXELS) / Math.max(1, width);
  const until = Math.min(view.end, levels.length / LEVELS_A_SECOND);
  const top = topOf(levels);
  const squares = Float32Array.from({ length: 256 }, (_, level) => heightOf(level, top) ** 2);
  // Bars are tied to times and not to pixels, so that they keep their shape as the view scrolls.
  for (let start = Math.floor(view.start / step) * step; start < until; start += step) {
    const first = Math.floor(start * LEVELS_A_SECOND);
    const count = Math.min(Math.ceil(step * LEVELS_A_SECOND), levels.length - first);
    let sum = 0;
    for (let index = first; index < first + count; index++) sum += squares[levels[index]];
    const bar = Math.max(2, room * Math.sqrt(sum / count));
    pen.fillStyle = colourAt({ start, end: start + step }) ?? GREY;
    pen.fillRect(sheet.x(start), RULER_PIXELS + (room - bar) / 2, BAR_PIXELS - 1, bar);
  }
}

/**
 * One speaker's turns: solid if sure, pale if not, and striped if they may still change.
 * @param {HTMLCanvasElement} canvas @param {Span} view @param {string} colour
 * @param {{ turns: Turn[], pending: Turn[], selection: Span | null }} lane
 */
export function drawLane(canvas, view, colour, { turns, pending, selection }) {
  const sheet = new Sheet(canvas, view);
  const { pen, height } = sheet;
  sheet.grid();
  Object.assign(pen, { strokeStyle: colour, font: `700 12px ${sheet.style.fontFamily}`, textAlign: "center" });
  const shown = sheet.visible(turns);
  for (const turn of shown) {
    const [left, right] = sheet.block(turn, shown.length);
    pen.fillStyle = isUnsure(turn) ? `${colour}55` : colour;
    pen.fill();
    if (!isUnsure(turn) || right - left < 4) continue;
    pen.stroke();
    pen.fillStyle = sheet.style.color;
    if (right - left > 12) pen.fillText("?", (left + right) / 2, height / 2 + 4);
  }
  for (const turn of sheet.visible(pending)) {
    const [left, right] = sheet.block(turn);
    pen.stroke();
    pen.save();
    pen.clip();
    pen.beginPath();
    for (let x = left - height; x < right; x += 5) {
      pen.moveTo(x, height);
      pen.lineTo(x + height, 0);
    }
    pen.stroke();
    pen.restore();
  }
  if (selection && intersects(selection, view)) {
    sheet.block(selection, 1, 2.5);
    Object.assign(pen, { strokeStyle: sheet.style.color, lineWidth: 2 }).stroke();
  }
}

/** @param {HTMLCanvasElement} canvas @param {Span} view @param {Stretch[]} overlaps */
export function drawOverlaps(canvas, view, overlaps) {
  const sheet = new Sheet(canvas, view);
  sheet.grid();
  sheet.pen.fillStyle = sheet.style.color;
  const shown = sheet.visible(overlaps);
  for (const overlap of shown) {
    sheet.block(overlap, shown.length);
    sheet.pen.fill();
  }
}

/** The whole recording as one strip. @param {HTMLCanvasElement} canvas @param {number} duration @param {Survey} result */
export function drawOverview(canvas, duration, result) {
  const { pen } = new Sheet(canvas, { start: 0, end: duration });
  const { width, height } = canvas;
  pen.resetTransform(); // to the screen's own pixels, or seams would show between the columns
  const [step, colourAt] = [duration / width, colourist(result)];
  for (let x = 0; x < width; x++) {
    pen.fillStyle = colourAt({ start: x * step, end: (x + 1) * step }) ?? GRID;
    pen.fillRect(x, 0, 1, height);
  }
}
