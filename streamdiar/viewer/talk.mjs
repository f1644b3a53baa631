// @ts-check

import { colourOf, counted, lasting, percent } from "./display.mjs";
import { childrenOf, elementOf, find, setText } from "./dom.mjs";

/** @import { Scene } from "./scene.mjs" */

const TALK = `
  <section class="talk card" aria-labelledby="talk-heading">
    <header><h3 id="talk-heading">Talk time</h3></header>
    <ol tabindex="0" aria-labelledby="talk-heading"></ol>
  </section>`;

const TALKER = `<li><bdi></bdi> <b></b> <span class="share"></span> <span class="meter" aria-hidden="true"></span> <small></small></li>`;

/** Who talks how much, from the most to the least. */
export class TalkTime {
  element = elementOf(TALK);
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
  }

  render() {
    const { talk, lanes } = this.#scene.review.result;
    if (!this.#scene.changed("talk", talk)) return;
    const talkers = [...talk].sort(([, a], [, b]) => b.seconds - a.seconds);
    const total = talkers.reduce((sum, [, { seconds }]) => sum + seconds, 0) || 1;
    for (const [index, row] of childrenOf(find(this.element, "ol"), talkers.length, elementOf(TALKER)).entries()) {
      const [speaker, { seconds, turns, longest, overlap }] = talkers[index];
      row.style.setProperty("--voice", colourOf(lanes.get(speaker) ?? 0));
      row.style.setProperty("--filled", percent(seconds / (talkers[0][1].seconds || 1)));
      row.title = speaker;
      const details = [counted(turns, "turn"), `longest ${lasting(longest)}`];
      if (overlap) details.push(`${lasting(overlap)} in overlap`);
      setText(find(row, "bdi"), speaker);
      setText(find(row, "b"), lasting(seconds));
      setText(find(row, "small"), details.join(" · "));
      setText(find(row, ".share"), percent(seconds / total));
    }
  }
}
