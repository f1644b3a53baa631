// @ts-check

/** Lower case and without accents, but of the same length, so that places in it are places in the text. @param {string} text */
function folded(text) {
  return text.replace(/[A-Z]|\P{ASCII}/gu, (letter) => {
    const plain =
      letter === "’"
        ? "'"
        : letter
            .normalize("NFD")
            .replace(/[\u0300-\u036f]/g, "")
            .normalize()
            .toLowerCase();
    return plain.length === letter.length ? plain : letter;
  });
}

/** Finds a phrase in lines of text, even where it runs from one into the next. */
export class Search {
  #text;
  /** Where each line begins in the text. @type {number[]} */
  #starts = [0];

  /** @param {string[]} lines */
  constructor(lines) {
    this.#text = folded(lines.join(" "));
    for (const [index, line] of lines.entries()) this.#starts.push(this.#starts[index] + line.length + 1);
  }

  /** Each match's line, and its place there. @param {string} phrase */
  find(phrase) {
    const words = folded(phrase.normalize()).match(/\S+/g);
    if (!words) return [];
    const pattern = new RegExp(words.map(RegExp.escape).join("\\s+"), "g");
    const matches = [];
    let line = 0;
    for (const { index, 0: found } of this.#text.matchAll(pattern)) {
      while (this.#starts[line + 1] <= index) line++;
      const until = Math.min(index + found.length, this.#starts[line + 1] - 1);
      matches.push({ line, from: index - this.#starts[line], until: until - this.#starts[line] });
    }
    return matches;
  }
}
