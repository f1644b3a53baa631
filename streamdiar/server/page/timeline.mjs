// Draws the loudness and each speaker's lane, for the span of time from `start` to `end`.

import { clock, LEVELS_A_SECOND } from "./conversation.mjs";

const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200];
const TICK_PIXELS = 70;
const AXIS_PIXELS = 22;
const BAR_PIXELS = 3;
const [QUIETEST_DB, LOUDEST_DB] = [-60, -8];

export function drawWave(canvas, conversation, span) {
  const { pen, width, height, x, colour } = begin(canvas, span);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.fillStyle = colour("--soft");
  for (const time of ticks(span, width)) if (x(time) < width - 30) pen.fillText(clock(time), x(time) + 5, 13);
  drawGrid(pen, ticks(span, width), x, height, colour("--line"));

  // Bars are tied to times and not to pixels, so that they do not shimmer as they scroll.
  const each = Math.ceil(((span.end - span.start) * LEVELS_A_SECOND * BAR_PIXELS) / width);
  const last = Math.min(conversation.levels.length, span.end * LEVELS_A_SECOND);
  const speakers = [...conversation.speakers.values()];
  for (let index = Math.floor((span.start * LEVELS_A_SECOND) / each) * each; index < last; index += each) {
    const [time, seconds] = [index / LEVELS_A_SECOND, each / LEVELS_A_SECOND];
    const decibels = 20 * Math.log10(Math.max(...conversation.levels.slice(index, index + each)));
    const loudness = Math.min(1, Math.max(0, (decibels - QUIETEST_DB) / (LOUDEST_DB - QUIETEST_DB)));
    const size = Math.max(2, loudness ** 2 * (height - AXIS_PIXELS - 6));
    const middle = time + seconds / 2;
    const guess = conversation.pending.find((turn) => turn.start <= middle && middle < turn.end);
    const owner = conversation.speakers.get(guess?.speaker) ?? speakers.find((one) => covers(one.turns, middle));
    pen.fillStyle = colour(owner ? `--voice${owner.colour}` : "--faint");
    pen.globalAlpha = guess ? 0.5 : 1;
    pen.fillRect(x(time), (height + AXIS_PIXELS - size) / 2, 0.65 * (x(time + seconds) - x(time)), size);
  }
}

export function drawLane(canvas, conversation, speaker, span) {
  const { pen, width, height, x, colour } = begin(canvas, span);
  drawGrid(pen, ticks(span, width), x, height, colour("--line"));
  const [top, size] = [0.2 * height, 0.6 * height];
  const outline = ({ start, end }) => {
    pen.beginPath();
    pen.roundRect(x(start), top, Math.max(1.5, x(end) - x(start)), size, 4);
  };
  pen.fillStyle = pen.strokeStyle = colour(`--voice${speaker.colour}`);
  for (const turn of speaker.turns.slice(firstEndingAfter(speaker.turns, span.start))) {
    outline(turn);
    pen.fill();
  }
  for (const turn of conversation.pending.filter((turn) => turn.speaker === speaker.label)) {
    pen.save();
    outline(turn);
    pen.clip();
    pen.globalAlpha = 0.18;
    pen.fill();
    [pen.globalAlpha, pen.lineWidth] = [0.75, 2];
    for (let left = x(turn.start) - size; left < x(turn.end); left += 7) {
      pen.moveTo(left, top + size);
      pen.lineTo(left + size, top);
    }
    pen.stroke();
    pen.restore();
  }
}

function begin(canvas, { start, end }) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  const x = (time) => ((time - start) / (end - start)) * width;
  return { pen, width, height, x, colour: (name) => style.getPropertyValue(name) };
}

function ticks({ start, end }, width) {
  const step = TICKS.find((seconds) => (seconds / (end - start)) * width >= TICK_PIXELS) ?? TICKS.at(-1);
  const first = Math.ceil(start / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, index) => (first + index) * step);
}

function drawGrid(pen, times, x, height, colour) {
  pen.fillStyle = colour;
  for (const time of times) pen.fillRect(x(time), 0, 1, height);
}

function covers(turns, time) {
  return turns[firstEndingAfter(turns, time)]?.start <= time;
}

function firstEndingAfter(turns, time) {
  let [low, high] = [0, turns.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (turns[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}
