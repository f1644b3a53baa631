// @ts-check

import { clock, colourOf, lasting, percent } from "./display.mjs";
import { elementOf, enable, find, icon, setText } from "./dom.mjs";
import { drawOverview } from "./drawing.mjs";
import { lengthOf } from "./turns.mjs";

/**
 * @import { Review } from "./review.mjs"
 * @import { Scene } from "./scene.mjs"
 */

const NEWS_MS = 4000;

const DOCK = `
  <section class="dock" aria-label="Player and corrections">
    <p class="news" role="status"></p>
    <div class="transport">
      <button type="button" class="play" data-action="toggle">${icon("play")}${icon("pause")}</button>
      <p class="time"><b></b> <span></span></p>
      <div class="overview">
        <canvas aria-hidden="true"></canvas><div class="window"></div>
        <input type="range" min="0" step="any" value="0" aria-label="Position">
      </div>
      <select aria-label="Speed" title="Speed">
        <option value="0.75">0.75×<option value="1" selected>1×<option value="1.25">1.25×<option value="1.5">1.5×<option value="2">2×
      </select>
    </div>
    <div class="tools">
      <p class="selection" aria-live="polite"><bdi></bdi> <span></span></p>
      <button type="button" data-action="choose" aria-keyshortcuts="G" aria-haspopup="dialog">Give to…<kbd>G</kbd></button>
      <button type="button" data-action="split" aria-keyshortcuts="S" title="Split the turn at the playhead">${icon("split")}Split<kbd>S</kbd></button>
      <button type="button" data-action="confirm" aria-keyshortcuts="C" title="This label is right">${icon("check")}Confirm<kbd>C</kbd></button>
      <button type="button" data-action="nextUnsure" aria-keyshortcuts="N" aria-label="Next unsure turn" title="Play the next turn of low confidence">
        ${icon("next")}Unsure<span class="count"></span><kbd>N</kbd>
      </button>
    </div>
  </section>`;

/** @param {Review} review */
function describeSelection(review) {
  const { selection, result } = review;
  if (!selection) return `Select a turn${result.segments.length ? " or line" : ""}`;
  const confidence = Math.min(...review.selectedTurns().map((turn) => turn.confidence));
  return `${clock(selection.start)} · ${lasting(lengthOf(selection))}${confidence < 1 ? ` · ${percent(confidence)} sure` : ""}`;
}

/** The player and the tools for correction, which stay at the foot of the window. */
export class Dock {
  element = elementOf(DOCK);
  #slider = find(this.element, "input", HTMLInputElement);
  #speed = find(this.element, "select", HTMLSelectElement);
  #newsTimer = 0;
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    this.#slider.oninput = () => scene.player.seek(this.#slider.valueAsNumber);
    this.#speed.onchange = () => scene.player.setSpeed(Number(this.#speed.value));
  }

  /** Say what has just happened. @param {string} news */
  announce(news) {
    const element = find(this.element, ".news");
    element.textContent = news;
    clearTimeout(this.#newsTimer);
    this.#newsTimer = window.setTimeout(() => (element.textContent = ""), NEWS_MS + 40 * news.length);
  }

  render() {
    const { review, player, changed, canvasEpoch } = this.#scene;
    const { result, selection } = review;
    this.#showPosition();
    if (changed("overview", result, player.duration, canvasEpoch)) {
      drawOverview(find(this.element, "canvas", HTMLCanvasElement), player.duration, result);
    }
    if (changed("tools", result, selection)) {
      const [line, lane] = [find(this.element, ".selection"), result.lanes.get(selection?.speaker ?? "")];
      line.style.setProperty("--voice", lane === undefined ? null : colourOf(lane));
      setText(find(line, "bdi"), selection?.speaker ?? "");
      setText(find(line, "span"), describeSelection(review));
      setText(find(this.element, ".count"), result.unsure.length ? result.unsure.length.toLocaleString("en") : "");
    }
    enable(this.element, {
      toggle: player.hasSound,
      choose: selection,
      split: review.turnAt(player.time),
      confirm: selection?.speaker,
      nextUnsure: result.unsure.length,
    });
  }

  #showPosition() {
    const { player, viewport, stream } = this.#scene;
    const { time, duration, hasSound, isPlaying } = player;
    const play = find(this.element, ".play");
    play.classList.toggle("playing", isPlaying);
    play.ariaLabel = isPlaying ? "Pause" : "Play";
    play.title = hasSound ? `${play.ariaLabel} (Space)` : "There is no sound to play";
    setText(find(this.element, ".time b"), clock(time));
    setText(find(this.element, ".time span"), `/ ${clock(Math.round(duration))}`);
    Object.assign(this.#slider, { max: duration, valueAsNumber: time, ariaValueText: clock(time) });
    this.#speed.disabled = !hasSound;
    find(this.element, ".transport").hidden = Boolean(stream);
    const frame = find(this.element, ".window");
    frame.hidden = !viewport.canZoomOut;
    frame.style.left = `${(100 * viewport.start) / duration}%`;
    frame.style.width = `${(100 * viewport.length) / duration}%`;
  }
}
