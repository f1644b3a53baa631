// @ts-check

import { elementOf, enable, find, iconButton, setText } from "./dom.mjs";
import { Lines } from "./lines.mjs";
import { Search } from "./search.mjs";

/** @import { Scene } from "./scene.mjs" */

const MARKED_MATCHES = 300; // on each side of the current one

const TRANSCRIPT = `
  <section class="transcript card" aria-labelledby="transcript-heading">
    <header>
      <h3 id="transcript-heading"></h3>
      <search>
        <output></output>
        <input type="search" placeholder="Search" aria-label="Search the transcript" autocomplete="off" enterkeyhint="search">
        ${iconButton("previousMatch", "up", "Previous match (Shift+Enter)")}${iconButton("nextMatch", "down", "Next match (Enter)")}
      </search>
    </header>
  </section>`;

/** The lines, under a heading with a search box. */
export class Transcript {
  element = elementOf(TRANSCRIPT);
  #input = find(this.element, "input", HTMLInputElement);
  /** @type {Search | null} */
  #search = null;
  /** @type {ReturnType<Search["find"]>} */
  #matches = [];
  #current = -1;
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    this.list = new Lines(scene);
    this.element.append(this.list.element);
    this.#input.oninput = () => {
      this.#current = -1;
      this.#findMatches();
      if (this.#matches.length) this.list.reveal(this.#matches[0].line);
    };
    this.#input.onkeydown = ({ key, shiftKey, isComposing }) => {
      if (key === "Enter" && !isComposing) this.goToMatch(shiftKey ? -1 : 1);
      if (key === "Escape" && !this.#input.value) this.list.element.focus();
    };
  }

  render() {
    const { review, changed } = this.#scene;
    this.list.render();
    if (!changed("searched", this.list.lines)) return;
    const hasWords = review.result.segments.length > 0;
    setText(find(this.element, "h3"), hasWords ? "Transcript" : "Turns");
    find(this.element, "search").hidden = !hasWords;
    this.#search = null;
    this.#findMatches();
  }

  focusSearch() {
    this.#input.focus();
    this.#input.select();
  }

  /** Select a match's line, and put the playhead there. @param {1 | -1} direction */
  goToMatch(direction) {
    const count = this.#matches.length;
    if (!count) return;
    this.#current = this.#current < 0 && direction < 0 ? count - 1 : (this.#current + direction + count) % count;
    const line = this.list.lines[this.#matches[this.#current].line];
    this.#scene.review.select(line);
    this.#scene.player.seek(line.start);
    this.#markMatches();
  }

  #findMatches() {
    const phrase = this.#input.value;
    if (phrase) this.#search ??= new Search(this.list.lines.map((line) => line.text));
    this.#matches = this.#search?.find(phrase) ?? [];
    this.#current = Math.min(this.#current, this.#matches.length - 1);
    this.#markMatches();
  }

  #markMatches() {
    const [matches, current] = [this.#matches, this.#current];
    const near = matches.slice(Math.max(0, current - MARKED_MATCHES), current + MARKED_MATCHES);
    CSS.highlights.set("found", new Highlight(...near.map((match) => this.list.rangeOf(match))));
    CSS.highlights.set("current", new Highlight(...(current < 0 ? [] : [this.list.rangeOf(matches[current])])));
    const count = current < 0 ? `${matches.length} found` : `${current + 1} of ${matches.length}`;
    setText(find(this.element, "output"), this.#input.value.trim() ? count : "");
    enable(this.element, { nextMatch: matches.length, previousMatch: matches.length });
  }
}
