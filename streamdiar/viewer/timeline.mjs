// @ts-check

import { clock, colourOf, percent } from "./display.mjs";
import { elementOf, enable, find, iconButton, setText } from "./dom.mjs";
import { drawLane, drawOverlaps, drawWave } from "./drawing.mjs";
import { listenForGestures } from "./gestures.mjs";

/** @import { Scene } from "./scene.mjs" */

const NEAR_PIXELS = 6; // a click this close to a turn selects it, for some are thinner than a finger

const TIMELINE = `
  <section class="timeline card" aria-label="Timeline">
    <div class="rows">
      <div class="row top">
        <div class="zoom" role="group" aria-label="Zoom">
          ${iconButton("zoomOut", "minus", "Zoom out (−)")}${iconButton("zoomIn", "plus", "Zoom in (+)")}
          ${iconButton("fit", "fit", "Show all (0)")}
        </div>
        <canvas class="wave" role="img" aria-label="Waveform"></canvas>
      </div>
      <ul class="lanes" aria-label="Speakers"></ul>
      <div class="row overlap"><span class="label">Overlap</span><canvas aria-hidden="true"></canvas></div>
      <p class="empty"></p>
    </div>
    <div class="track" aria-hidden="true"><div class="playhead"></div></div>
  </section>`;

const LANE = `
  <li class="row">
    <div class="label">
      <span class="number" aria-hidden="true"></span>
      <input dir="auto" spellcheck="false" autocomplete="off" enterkeyhint="done" title="Type a name. Two speakers with one name are merged.">
      <span class="share"></span>
    </div>
    <canvas aria-hidden="true"></canvas>
  </li>`;

/** The waveform, and a lane for each speaker, whose name can be typed over. */
export class Timeline {
  element = elementOf(TIMELINE);
  #list = find(this.element, ".lanes");
  #wave = find(this.element, ".wave", HTMLCanvasElement);
  /** By lane number, which a change of name leaves alone. @type {Map<number, HTMLElement>} */
  #rows = new Map();
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    listenForGestures(this.element, scene.viewport, {
      tap: (time, canvas) => this.#tap(time, canvas),
      scrub: (time) => scene.player.seek(time),
      moved: () => scene.refresh(),
    });
  }

  render() {
    const { review, viewport, player, take, stream, changed, canvasEpoch } = this.#scene;
    const { result, selection } = review;
    if (changed("lanes", result, stream?.speaking.join("\n"))) this.#showLanes();
    if (changed("drawing", result, selection, viewport.start, viewport.end, take.levels.length, canvasEpoch))
      this.#draw();
    if (changed("selected lane", selection) && selection?.speaker) this.#revealLane(selection.speaker);
    const playhead = find(this.element, ".playhead");
    playhead.hidden = Boolean(stream) || !viewport.shows(player.time);
    playhead.style.left = `${(100 * (player.time - viewport.start)) / viewport.length}%`;
    enable(this.element, { zoomIn: viewport.canZoomIn, zoomOut: viewport.canZoomOut, fit: viewport.isHeld });
  }

  #showLanes() {
    const { review, stream } = this.#scene;
    const { speakers, talk, overlaps } = review.result;
    const total = [...talk.values()].reduce((sum, { seconds }) => sum + seconds, 0);
    const numbers = new Set(speakers.values());
    for (const [lane, row] of this.#rows) {
      if (numbers.has(lane) || row.dataset.typing) continue;
      row.remove();
      this.#rows.delete(lane);
    }
    for (const [place, [speaker, lane]] of [...speakers].entries()) {
      const row = this.#rows.get(lane) ?? this.#addRow(lane);
      const input = find(row, "input", HTMLInputElement);
      if (!row.dataset.typing) {
        if (input.value !== speaker) input.value = speaker;
        row.dataset.speaker = speaker;
      }
      input.ariaLabel = `Name of speaker ${place + 1}`;
      row.classList.toggle("speaking", stream?.speaking.includes(speaker) ?? false);
      setText(find(row, ".number"), String(place + 1));
      const seconds = talk.get(speaker)?.seconds ?? 0;
      setText(find(row, ".share"), percent(seconds / (total || 1)));
      find(row, ".share").title = `Talks for ${clock(seconds)}`;
    }
    this.element.classList.toggle("crowded", speakers.size > 6);
    find(this.element, ".overlap").hidden = !overlaps.length;
    const empty = stream ? "Each voice gets a lane here when it is heard." : "No speech was found.";
    setText(find(this.element, ".empty"), speakers.size ? "" : empty);
  }

  /** @param {number} lane */
  #addRow(lane) {
    const row = elementOf(LANE);
    const input = find(row, "input", HTMLInputElement);
    const finish = (/** @type {string} */ name) => {
      if (!row.dataset.typing) return;
      delete row.dataset.typing;
      this.#scene.review.rename(row.dataset.speaker ?? "", name);
      this.#showLanes();
    };
    row.style.setProperty("--voice", colourOf(lane));
    input.onfocus = () => input.select();
    input.oninput = () => (row.dataset.typing = "true");
    input.onblur = () => finish(input.value);
    input.onkeydown = ({ key, isComposing }) => {
      if (isComposing || (key !== "Enter" && key !== "Escape")) return;
      if (key === "Escape") finish("");
      input.blur(); // the keys are shortcuts again, and Tab goes on from here
    };
    const following = Math.min(...[...this.#rows.keys()].filter((other) => other > lane));
    this.#list.insertBefore(row, this.#rows.get(following) ?? null);
    this.#rows.set(lane, row);
    return row;
  }

  /** Each canvas is drawn only if what it shows has changed. */
  #draw() {
    const { review, viewport, take, changed, canvasEpoch } = this.#scene;
    const { result, selection } = review;
    const view = [viewport.start, viewport.end, canvasEpoch];
    if (changed("wave", result, take.levels.length, ...view)) {
      find(this.element, ".track").style.width = `${this.#wave.clientWidth}px`; // a scroll bar may have come
      drawWave(this.#wave, viewport, result, take.levels);
      drawOverlaps(find(this.element, ".overlap canvas", HTMLCanvasElement), viewport, result.overlaps);
    }
    for (const [speaker, lane] of result.speakers) {
      const row = this.#rows.get(lane);
      const turns = result.turnsOf.get(speaker) ?? [];
      const pending = result.pending.filter((turn) => turn.speaker === speaker);
      const own = selection?.speaker === speaker ? selection : null;
      if (!row || !changed(`lane ${lane}`, row, own, ...view, ...pending, ...turns)) continue;
      drawLane(find(row, "canvas", HTMLCanvasElement), viewport, colourOf(lane), { turns, pending, selection: own });
    }
  }

  /** Scroll the lanes, but not the page. @param {string} speaker */
  #revealLane(speaker) {
    const row = this.#rows.get(this.#scene.review.result.lanes.get(speaker) ?? NaN);
    if (!row) return;
    const rows = find(this.element, ".rows");
    const { top, bottom } = row.getBoundingClientRect();
    const [above, below] = [
      this.#wave.getBoundingClientRect().bottom - top,
      bottom - rows.getBoundingClientRect().bottom,
    ];
    rows.scrollTop += above > 0 ? -above : Math.max(0, below);
  }

  /** @param {number} time @param {HTMLCanvasElement} canvas */
  #tap(time, canvas) {
    const { review, player, viewport } = this.#scene;
    const speaker = canvas.closest("li")?.dataset.speaker;
    const distance = (/** @type {{ start: number, end: number }} */ turn) =>
      Math.max(turn.start - time, time - turn.end);
    const near = (NEAR_PIXELS * viewport.length) / canvas.clientWidth;
    const own = review.result.turns.filter((turn) => turn.speaker === speaker && distance(turn) < near);
    const turn = speaker === undefined ? review.turnAt(time) : own.sort((a, b) => distance(a) - distance(b))[0];
    review.select(turn ?? null);
    player.playFrom(turn && distance(turn) > 0 ? turn.start : time);
  }
}
