// @ts-check

import { applyEdit, draftOf } from "./edits.mjs";

/** @import { Draft, Edit, Result } from "./edits.mjs" */

/** A result and the edits made to it. They are replayed as a live result grows, so undoing one loses no new turn. */
export class EditHistory {
  /** @type {Edit[]} */
  edits = [];
  /** @type {Edit[]} */
  #undone = [];
  /** After no edit, after one, and so on, as far as has been worked out. @type {Draft[]} */
  #drafts;

  /** @param {Result} result */
  constructor(result) {
    this.#drafts = [draftOf(result)];
  }

  get draft() {
    for (const edit of this.edits.slice(this.#drafts.length - 1)) {
      this.#drafts.push(applyEdit(this.#drafts[this.#drafts.length - 1], edit));
    }
    return this.#drafts[this.edits.length];
  }

  /** The person's latest edit, which `undo` would take back. */
  get latest() {
    return this.edits.findLast((edit) => edit.kind !== "alias");
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** Put a live stream's newer result under the edits. @param {Result} result */
  rebase(result) {
    this.#drafts = [draftOf(result)];
  }

  /** @param {Edit} edit */
  add(edit) {
    this.edits.push(edit);
    if (edit.kind !== "alias") this.#undone = [];
  }

  undo() {
    const edit = this.latest;
    if (!edit) return undefined;
    const index = this.edits.lastIndexOf(edit);
    this.#undone.push(...this.edits.splice(index, 1));
    this.#drafts.splice(index + 1);
    return edit;
  }

  redo() {
    const edit = this.#undone.pop();
    if (edit) this.edits.push(edit);
    return edit;
  }
}
