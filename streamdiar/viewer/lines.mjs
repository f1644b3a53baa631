// @ts-check

import { clock, colourOf, lasting, percent } from "./display.mjs";
import { childrenOf, elementOf, find, setText } from "./dom.mjs";
import { placeWords } from "./segments.mjs";
import { holds, intersects, isUnsure, lengthOf } from "./turns.mjs";

/**
 * @import { Passage } from "./edits.mjs"
 * @import { Survey } from "./review.mjs"
 * @import { Scene } from "./scene.mjs"
 * @import { Word } from "./segments.mjs"
 * @typedef {Passage & { text: string, isUnsure: boolean, words?: Word[] }} Line
 */

const PAGE_SECONDS = 180; // the browser lays out only the pages in view, and an edit shifts the rows of only one
const MARGIN_PIXELS = 40; // under the line that is heard, so that the next can be read

const LINES = `<div class="lines" tabindex="0" role="group" aria-label="Lines. The up and down arrows go through them."></div>`;
const LINE = `
  <div class="line"><button type="button" class="at" tabindex="-1"></button><button type="button" class="who"
    tabindex="-1" title="Give to another speaker" data-action="choose"><bdi></bdi></button><p dir="auto"></p></div>`;

/** The transcript's segments or, if there are none, the turns. @param {Survey} result @returns {Line[]} */
function linesOf({ segments, turns, unsure }) {
  if (!segments.length) {
    return turns.map((turn) => {
      const text = `${lasting(lengthOf(turn))}${isUnsure(turn) ? ` · ${percent(turn.confidence)} sure` : ""}`;
      return { ...turn, text, isUnsure: isUnsure(turn) };
    });
  }
  const doubts = Map.groupBy(unsure, (turn) => turn.speaker);
  return segments.map(({ start, end, speaker, text, words }, line) => {
    const isInDoubt = doubts.get(speaker ?? "")?.some((turn) => holds(turn, (start + end) / 2)) ?? false;
    return { start, end, speaker, words, line, text, isUnsure: isInDoubt };
  });
}

/** A list of who said what, which follows the sound. */
export class Lines {
  element = elementOf(LINES);
  /** @type {Line[]} */
  lines = [];
  /** @type {HTMLElement[]} */
  #rows = [];
  /** @type {WeakMap<HTMLElement, unknown[]>} */
  #shown = new WeakMap();
  /** @type {HTMLElement | undefined} */
  #heard;
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    this.element.onclick = (event) => this.#click(event);
  }

  render() {
    const { review, player, stream, changed } = this.#scene;
    if (changed("lines", review.result.turns, review.result.segments)) {
      const list = this.element;
      const isAtNewest = stream && list.scrollTop + list.clientHeight >= list.scrollHeight - MARGIN_PIXELS;
      this.#fill(review.result);
      if (isAtNewest) list.scrollTop = list.scrollHeight;
    }
    if (changed("selected lines", this.lines, review.selection)) this.#markSelection(review.selection);
    if (!stream) this.#follow(player.time, changed("lines' seeks", player.seeks));
  }

  /** @param {{ line: number, from: number, until: number }} place */
  rangeOf({ line, from, until }) {
    const text = this.#rows[line].lastChild?.firstChild ?? this.#rows[line];
    return new StaticRange({ startContainer: text, startOffset: from, endContainer: text, endOffset: until });
  }

  /** Scroll the list, but not the page. @param {number} line */
  reveal(line) {
    const row = this.#rows[line];
    // A page's height is a guess until it is laid out, which would otherwise wait until the list is in the window.
    for (const page of this.element.children) page.classList.toggle("revealed", page === row.parentElement);
    const [own, { top, bottom }] = [row.getBoundingClientRect(), this.#opening()];
    if (own.top >= top && own.bottom <= bottom - MARGIN_PIXELS) return;
    this.element.scrollTop += own.top - top - (bottom - top) / 5;
  }

  /** @param {Survey} result */
  #fill(result) {
    this.lines = linesOf(result);
    let latest = 0; // a recogniser's times can go backwards
    const pages = [
      ...Map.groupBy(this.lines, (line) => (latest = Math.max(latest, Math.floor(line.start / PAGE_SECONDS)))).values(),
    ];
    const model = elementOf(LINE);
    this.#rows = childrenOf(this.element, pages.length, elementOf('<div class="page"></div>')).flatMap(
      (page, index) => {
        page.style.setProperty("--rows", String(pages[index].length));
        return childrenOf(page, pages[index].length, model);
      },
    );
    for (const [index, { start, speaker, text, isUnsure: isInDoubt }] of this.lines.entries()) {
      const [row, lane] = [this.#rows[index], result.lanes.get(speaker ?? "")];
      const continues = result.segments.length > 0 && this.lines[index - 1]?.speaker === speaker;
      const content = [start, speaker, lane, text, isInDoubt, continues];
      if (this.#shown.get(row)?.every((value, place) => value === content[place])) continue;
      this.#shown.set(row, content);
      row.style.setProperty("--voice", lane === undefined ? null : colourOf(lane));
      row.classList.toggle("continues", continues);
      row.classList.toggle("unsure", isInDoubt);
      setText(find(row, ".at"), clock(start));
      setText(find(row, "bdi"), speaker ?? "unknown");
      setText(find(row, "p"), text);
    }
    this.element.classList.toggle("turns", !result.segments.length);
  }

  /** @param {Passage | null} selection */
  #markSelection(selection) {
    for (const row of this.element.querySelectorAll(".selected")) row.classList.remove("selected");
    for (const [index, line] of this.lines.entries()) {
      const isCovered = line.speaker === selection?.speaker && intersects(line, selection);
      if (selection?.line === undefined ? isCovered : selection.line === index)
        this.#rows[index].classList.add("selected");
    }
  }

  /** Mark what is heard, and keep it in view unless the reader has scrolled away. @param {number} time @param {boolean} hasJumped */
  #follow(time, hasJumped) {
    const { selection } = this.#scene.review;
    // Its end counts too, for that is where the playhead waits when a selection has been played.
    const isSelected = (/** @type {Line} */ line) =>
      line.speaker === selection?.speaker && intersects(line, { start: time - 0.001, end: time + 0.001 });
    const chosen = this.lines.findLastIndex(isSelected);
    const index = chosen >= 0 ? chosen : this.lines.findLastIndex((line) => line.start <= time + 0.001);
    const [line, row] = [this.lines[index], this.#rows[index]];
    if (row && (hasJumped || (row !== this.#heard && (!this.#heard || this.#shows(this.#heard))))) this.reveal(index);
    if (row !== this.#heard) {
      this.#heard?.classList.remove("heard");
      (this.#heard = row)?.classList.add("heard");
    }
    const word = line?.words && placeWords(line.text, line.words).findLast((one) => one.start <= time + 0.001);
    const isHeard = word && time > 0 && time < line.end;
    if (this.#scene.changed("heard word", row, line, isHeard && word.from)) {
      CSS.highlights.set("heard", new Highlight(...(isHeard ? [this.rangeOf({ ...word, line: index })] : [])));
    }
  }

  /** The part of the list that is in the window and not behind the dock, or all of it if little is. */
  #opening() {
    const { top, bottom } = this.element.getBoundingClientRect();
    const clear = {
      top: Math.max(top, 0),
      bottom: Math.min(bottom, find(document, ".dock").getBoundingClientRect().top),
    };
    return clear.bottom - clear.top > 2 * MARGIN_PIXELS ? clear : { top, bottom };
  }

  /** Whether any of a row is in the list's window. @param {HTMLElement} row */
  #shows(row) {
    const [own, list] = [row.getBoundingClientRect(), this.element.getBoundingClientRect()];
    return own.bottom > list.top && own.top < list.bottom;
  }

  /** A click selects a line, and plays from the word that was clicked. @param {MouseEvent} event */
  #click({ target, clientX, clientY }) {
    if (!(target instanceof HTMLElement)) return;
    const line = this.lines[this.#rows.findIndex((row) => row.contains(target))];
    if (!line || (!target.closest("button") && !getSelection()?.isCollapsed)) return; // text is being selected, to copy it
    this.#scene.review.select(line);
    if (target.closest(".who")) return;
    const offset = target.matches("p") ? (document.caretPositionFromPoint(clientX, clientY)?.offset ?? 0) : 0;
    const word = placeWords(line.text, line.words ?? []).findLast(({ from }) => from <= offset);
    this.#scene.player.playFrom(offset && word ? word.start : line.start);
  }
}
