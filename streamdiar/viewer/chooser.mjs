// @ts-check

import { colourOf, oneLine } from "./display.mjs";
import { childrenOf, elementOf, find, setText } from "./dom.mjs";

/** @import { Scene } from "./scene.mjs" */

const CHOOSER = `
  <dialog class="chooser" closedby="any" aria-labelledby="chooser-heading">
    <h3 id="chooser-heading"></h3>
    <input dir="auto" placeholder="Find a speaker, or type a new name" aria-label="Speaker" autocomplete="off" spellcheck="false">
    <form method="dialog" class="choices"></form>
    <form method="dialog"><button>Cancel</button></form>
  </dialog>`;

const CHOICE = `<button class="quiet"><span class="number" aria-hidden="true"></span><bdi></bdi><small></small></button>`;

/** Asks who the selection should go to: one of the speakers, or someone new. */
export class Chooser {
  element = /** @type {HTMLDialogElement} */ (elementOf(CHOOSER));
  #input = find(this.element, "input", HTMLInputElement);
  #choices = find(this.element, ".choices", HTMLFormElement);
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    this.#input.oninput = () => this.#list();
    this.#choices.onsubmit = ({ submitter }) => scene.review.give(submitter?.dataset.speaker ?? "");
    this.element.onkeydown = (event) => {
      const stops = [this.#input, ...this.#choices.querySelectorAll("button")];
      const at = stops.findIndex((stop) => stop === event.target);
      if (event.key === "Enter" && at === 0 && !event.isComposing) stops[1].click();
      else if (event.key === "ArrowDown") stops[at + 1]?.focus();
      else if (event.key === "ArrowUp") stops[at - 1]?.focus();
      else return;
      event.preventDefault();
    };
  }

  open() {
    const { selection } = this.#scene.review;
    if (!selection) return;
    setText(find(this.element, "h3"), `Give this ${selection.line === undefined ? "turn" : "line"} to`);
    this.#input.value = "";
    this.#list();
    this.element.showModal();
    if (matchMedia("(pointer: coarse)").matches) find(this.#choices, "button").focus(); // a phone's keyboard would hide them
  }

  #list() {
    const { result, selection } = this.#scene.review;
    const [typed, everyone] = [oneLine(this.#input.value), [...result.speakers.keys()]];
    const matches = (/** @type {string} */ name) => name.toLowerCase().includes(typed.toLowerCase());
    const names = everyone.filter((name) => name !== selection?.speaker && name !== typed && matches(name));
    let unused = "New speaker";
    for (let number = 2; result.speakers.has(unused); number++) unused = `New speaker ${number}`;
    if (result.speakers.has(typed)) names.unshift(typed);
    else names.push(typed || unused);
    for (const [index, button] of childrenOf(this.#choices, names.length, elementOf(CHOICE)).entries()) {
      const [name, lane] = [names[index], result.speakers.get(names[index])];
      button.dataset.speaker = name;
      button.style.setProperty("--voice", lane === undefined ? null : colourOf(lane));
      setText(find(button, ".number"), lane === undefined ? "+" : String(everyone.indexOf(name) + 1));
      setText(find(button, "bdi"), name);
      setText(find(button, "small"), lane === undefined && typed ? "new speaker" : "");
    }
  }
}
