// @ts-check

import { Chooser } from "./chooser.mjs";
import { Dock } from "./dock.mjs";
import { download, elementOf } from "./dom.mjs";
import { FORMATS } from "./formats.mjs";
import { Heading } from "./heading.mjs";
import { actionOf, helpDialog } from "./keys.mjs";
import { Scene } from "./scene.mjs";
import { TalkTime } from "./talk.mjs";
import { Timeline } from "./timeline.mjs";
import { Transcript } from "./transcript.mjs";

/**
 * @import { Passage } from "./edits.mjs"
 * @import { Take } from "./scene.mjs"
 */

const [STEP_SECONDS, NUDGE_SECONDS] = [5, 0.1];

/** Shows a recording's result, and lets a person check it, correct it and keep it. It joins the parts to the commands. */
export class Viewer {
  scene = new Scene(() => this.#render());
  /** Called after each edit, undo and redo. */
  onEdit = () => {};
  /** Called after each download. @type {(holds: { result: boolean, sound: boolean }) => void} */
  onDownload = () => {};
  #heading = new Heading(this.scene);
  #timeline = new Timeline(this.scene);
  #transcript = new Transcript(this.scene);
  #talk = new TalkTime(this.scene);
  #dock = new Dock(this.scene);
  #chooser = new Chooser(this.scene);
  #help = helpDialog();
  #wasInView = true;
  #makeReport;

  /** @param {HTMLElement} root @param {(take: Take) => Promise<Blob>} makeReport */
  constructor(root, makeReport) {
    this.#makeReport = makeReport;
    const panels = elementOf('<div class="panels"></div>');
    panels.append(this.#transcript.element, this.#talk.element);
    const parts = [this.#heading.element, this.#timeline.element, panels, this.#dock.element];
    root.replaceChildren(...parts, this.#chooser.element, this.#help, this.scene.player.audio);
    root.classList.add("viewer");

    const commands = this.#commands();
    root.addEventListener("click", ({ target }) => {
      const button = target instanceof Element ? target.closest("button") : null;
      if (button?.dataset.action && !button.ariaDisabled) commands[button.dataset.action]();
    });
    addEventListener("keydown", (event) => {
      const action = root.hidden ? null : actionOf(event);
      if (!action) return;
      event.preventDefault();
      if (action in commands) commands[action]();
      else this.scene.review.give([...this.scene.review.result.speakers.keys()][Number(action) - 1] ?? "");
    });
    addEventListener("beforeunload", (event) => this.scene.review.hasUnsavedEdits && event.preventDefault());
    new ResizeObserver(() => this.scene.redraw()).observe(this.#timeline.element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.scene.redraw());
  }

  /** @param {Take} take */
  show(take) {
    this.scene.take = take;
    this.scene.viewport.isHeld = false;
    this.scene.player.seek(0);
    this.setSound(take.sound);
    take.review.onChange = (news) => {
      this.scene.refresh();
      if (!news) return;
      this.#dock.announce(news);
      this.onEdit();
    };
  }

  /** @param {Blob | null} sound */
  setSound(sound) {
    this.scene.take.sound = sound;
    this.scene.player.load(sound);
  }

  #render() {
    const { review, player, viewport, stream, take, changed } = this.scene;
    player.duration = stream?.seconds ?? review.result.duration;
    player.keepWatch();
    viewport.track(player.duration, stream?.window);
    // The view follows the playhead, unless a person has scrolled away from it.
    const hasMovedView = changed("view", viewport.start, viewport.length);
    if (changed("seeks", player.seeks, take) || (this.#wasInView && !hasMovedView)) {
      if (!stream) viewport.reveal(player.time);
      changed("view", viewport.start, viewport.length);
    }
    this.#wasInView = viewport.shows(player.time);
    for (const part of [this.#heading, this.#transcript, this.#talk, this.#timeline, this.#dock]) part.render();
    if (player.isPlaying) this.scene.refresh();
  }

  /** By the names that buttons and keys give. @returns {Record<string, () => void>} */
  #commands() {
    const { scene } = this;
    const { player, viewport } = scene;
    const moveBy = (/** @type {number} */ seconds) => () => player.seek(player.time + seconds);
    const zoomBy = (/** @type {number} */ factor) => () => {
      viewport.zoom(factor, player.time);
      scene.refresh();
    };
    return {
      toggle: () => player.toggle(),
      back: moveBy(-STEP_SECONDS),
      forward: moveBy(STEP_SECONDS),
      nudgeBack: moveBy(-NUDGE_SECONDS),
      nudgeForward: moveBy(NUDGE_SECONDS),
      zoomIn: zoomBy(2),
      zoomOut: zoomBy(1 / 2),
      fit: zoomBy(0),
      previous: () => this.#step(-1),
      next: () => this.#step(1),
      previousUnsure: () => this.#goToUnsure(-1),
      nextUnsure: () => this.#goToUnsure(1),
      replay: () => scene.review.selection && player.playOnly(scene.review.selection),
      choose: () => this.#chooser.open(),
      confirm: () => scene.review.give(scene.review.selection?.speaker ?? ""),
      split: () => scene.review.split(player.time),
      undo: () => scene.review.undo(),
      redo: () => scene.review.redo(),
      search: () => this.#transcript.focusSearch(),
      previousMatch: () => this.#transcript.goToMatch(-1),
      nextMatch: () => this.#transcript.goToMatch(1),
      help: () => this.#help.showModal(),
      save: () => this.#saveReport(),
      audio: () => this.#saveSound(),
      ...Object.fromEntries(FORMATS.map((format) => [`${format.of}-${format.name}`, () => this.#saveAs(format)])),
    };
  }

  /** @param {1 | -1} direction */
  #step(direction) {
    const { review, player } = this.scene;
    const { element, lines } = this.#transcript.list;
    /** @type {Passage[]} */
    const passages = element.contains(document.activeElement) ? lines : review.result.turns;
    const passage = review.neighbour(passages, direction, player.time);
    if (!passage) return;
    review.select(passage);
    player.seek(passage.start);
  }

  /** @param {1 | -1} direction */
  #goToUnsure(direction) {
    const { review, player, viewport } = this.scene;
    const { unsure } = review.result;
    const turn = review.neighbour(unsure, direction, player.time) ?? unsure.at(direction > 0 ? 0 : -1);
    if (!turn) return this.#dock.announce("No unsure turn is left");
    review.select(turn);
    viewport.inspect(turn);
    player.playOnly(turn);
  }

  /** @param {(typeof FORMATS)[number]} format */
  #saveAs({ suffix, write }) {
    const { review } = this.scene;
    download(review.result.recording + suffix, new Blob([write(review.result)], { type: "application/octet-stream" }));
    review.markSaved(review.history.latest);
    this.#finishDownload({ result: true, sound: false });
  }

  #saveSound() {
    const { review, sound } = this.scene.take;
    if (!sound) return;
    download(review.result.recording + (sound.type === "audio/wav" ? ".wav" : ".mp3"), sound);
    this.#finishDownload({ result: false, sound: true });
  }

  async #saveReport() {
    if (this.scene.stream) return this.#dock.announce("A report can be saved when the labelling has ended");
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur(); // a name that is being typed counts
    const { take } = this.scene;
    const edit = take.review.history.latest;
    try {
      this.#dock.announce("Making the report…");
      download(`${take.review.result.recording}.html`, await this.#makeReport(take));
    } catch (error) {
      return this.#dock.announce(`The report was not saved. ${error instanceof Error ? error.message : error}`);
    }
    this.#dock.announce("The report is in your downloads");
    take.review.markSaved(edit);
    if (take === this.scene.take) this.#finishDownload({ result: true, sound: true });
  }

  /** @param {Parameters<Viewer["onDownload"]>[0]} holds */
  #finishDownload(holds) {
    this.onDownload(holds);
    this.scene.refresh();
  }
}
