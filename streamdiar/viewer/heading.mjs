// @ts-check

import { clock, counted, lasting } from "./display.mjs";
import { elementOf, enable, find, icon, iconButton, setText } from "./dom.mjs";
import { FORMATS } from "./formats.mjs";
import { totalLength } from "./turns.mjs";

/**
 * @import { Survey } from "./review.mjs"
 * @import { Scene } from "./scene.mjs"
 */

/** @param {string} action @param {string} title @param {string} use */
const menuItem = (action, title, use) =>
  `<button type="button" class="quiet" data-action="${action}" popovertarget="downloads">${title}<small>${use}</small></button>`;

/** @param {string} of */
const menuItems = (of) =>
  FORMATS.filter((format) => format.of === of).map((f) => menuItem(`${of}-${f.name}`, f.title, f.use));

const HEADING = `
  <header class="heading">
    <div class="title"><h2 dir="auto"></h2><p class="facts"></p></div>
    <div class="keeping">
      ${iconButton("help", "help", "Help and keys (?)")}
      ${iconButton("undo", "undo", "Undo (Ctrl+Z)")}${iconButton("redo", "redo", "Redo (Ctrl+Y)")}
      <button type="button" class="download" popovertarget="downloads">${icon("download")}Download</button>
      <div id="downloads" popover>
        <div class="words" role="group" aria-label="Transcript"><h3>Transcript</h3>${menuItems("words").join("")}</div>
        <div role="group" aria-label="Turns"><h3>Turns</h3>${menuItems("turns").join("")}</div>
        <div class="sound" role="group" aria-label="Sound"><h3>Sound</h3>${menuItem("audio", "Audio", "the recording")}</div>
      </div>
      <button type="button" class="primary" data-action="save" title="One HTML file with the sound and your corrections (Ctrl+S)">Save report</button>
    </div>
  </header>`;

/** @param {Survey} result */
function factsOf({ duration, speakers, turns, stretches, overlaps, model }) {
  return [
    clock(Math.round(duration)),
    counted(speakers.size, "speaker"),
    counted(turns.length, "turn"),
    `${lasting(totalLength(stretches))} of speech`,
    overlaps.length && `${lasting(totalLength(overlaps))} of overlap`,
    model && `model ${model}`,
  ].filter(Boolean);
}

/** The recording's name and figures, with the buttons that undo work and keep it. */
export class Heading {
  element = elementOf(HEADING);
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
  }

  render() {
    const { review, take, stream, changed } = this.#scene;
    const { result, history } = review;
    if (changed("heading", result)) {
      setText(find(this.element, "h2"), result.recording);
      const facts = factsOf(result).map((fact) => String(fact).replaceAll(" ", "\u00a0"));
      setText(find(this.element, ".facts"), facts.join("\u00a0· "));
      find(this.element, ".words").hidden = !result.segments.length;
    }
    find(this.element, ".sound").hidden = !take.sound;
    find(this.element, "[data-action=save]").classList.toggle("unsaved", review.hasUnsavedEdits);
    enable(this.element, { undo: history.latest, redo: history.canRedo, save: !stream });
  }
}
