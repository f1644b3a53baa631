// @ts-check

import { joinTurns } from "../../viewer/turns.mjs";

/**
 * @import { Review } from "../../viewer/review.mjs"
 * @import { Turn } from "../../viewer/turns.mjs"
 * @typedef {{ speaker: string, same_as: string }} Alias
 * @typedef {{ final: Turn[], pending: Turn[], final_until: number, aliases: Alias[], fallback: boolean,
 *   speaking: string[] }} Update
 */

/** Gathers a stream's updates, which can come by the hundred a second, and hands them to a review in one go. */
export class Labels {
  finalUntil = 0;
  fallback = false;
  /** @type {string[]} */
  speaking = [];
  /** Whether any final label came from the fallback. */
  isRough = false;
  /** As the engine gave them out. The review applies the aliases, among a person's own edits. @type {Turn[]} */
  #turns = [];
  /** @type {Update[]} */
  #news = [];

  /** @param {Update} update */
  add(update) {
    this.#news.push(update);
    this.finalUntil = update.final_until;
    this.fallback = update.fallback;
    this.speaking = update.speaking;
    this.isRough ||= update.fallback && update.final.length > 0;
  }

  /** @param {Review} review @param {{ recording: string, duration: number, model?: string | null }} about */
  handTo(review, about, hasEnded = false) {
    const news = this.#news.splice(0);
    if (!news.length && !hasEnded) return;
    this.#turns = joinTurns([...this.#turns, ...news.flatMap((update) => update.final)]);
    const pending = hasEnded ? [] : news.at(-1)?.pending;
    review.update(
      { ...about, turns: this.#turns, pending },
      news.flatMap((update) => update.aliases),
    );
  }
}
