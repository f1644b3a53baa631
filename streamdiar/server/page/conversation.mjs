// What is known of a stream: its turns, speakers and loudness. Nothing here touches the page.

export const LEVELS_A_SECOND = 20;
const COLOURS = 8;

export class Conversation {
  /** By the server's label: { label, name, colour, turns, seconds }. */
  speakers = new Map();
  pending = [];
  finalUntil = 0;
  labelledUntil = 0;
  heard = 0;
  levels = [];
  fallback = false;
  #colours = 0;

  constructor(name = "") {
    this.name = name;
  }

  hear(samples, { sample_rate, channels = 1 }) {
    const size = Math.round(sample_rate / LEVELS_A_SECOND) * channels;
    const scale = samples instanceof Int16Array ? 32768 : 1;
    for (let start = 0; start < samples.length; start += size) {
      const block = samples.subarray(start, start + size);
      this.levels.push(Math.sqrt(block.reduce((sum, sample) => sum + sample * sample, 0) / block.length) / scale);
    }
    this.heard += samples.length / channels / sample_rate;
  }

  add({ final, pending, final_until, aliases, fallback }) {
    for (const turn of final) {
      const speaker = this.#speaker(turn.speaker);
      const last = speaker.turns.at(-1);
      if (last?.end === turn.start) last.end = turn.end;
      else speaker.turns.push({ start: turn.start, end: turn.end });
      speaker.seconds += turn.end - turn.start;
    }
    for (const { speaker, same_as } of aliases) this.#merge(speaker, same_as);
    for (const turn of pending) this.#speaker(turn.speaker);
    for (const [label, { turns }] of this.speakers) {
      // A guess that never became final.
      if (!turns.length && !pending.some((turn) => turn.speaker === label)) this.#forget(label);
    }
    Object.assign(this, { pending, finalUntil: final_until, fallback });
    this.labelledUntil = Math.max(final_until, ...pending.map((turn) => turn.end));
  }

  /** Those whose voices reach the newest audio that has a label. */
  speaking(within) {
    const since = Math.max(this.labelledUntil - 0.2, this.heard - within);
    const labels = this.pending.filter((turn) => turn.end >= since).map((turn) => turn.speaker);
    return [...this.speakers.values()].filter((one) => labels.includes(one.label) || one.turns.at(-1)?.end >= since);
  }

  /** Final turns in order, under the names that they have now. */
  turns() {
    const named = ({ name, turns }) => turns.map(({ start, end }) => ({ start, end, speaker: name }));
    return [...this.speakers.values()].flatMap(named).sort((a, b) => a.start - b.start);
  }

  toRttm() {
    const field = (text) => text.replace(/[\s\p{Cc}]/gu, "_");
    const span = ({ start, end }) => `${start.toFixed(3)} ${(end - start).toFixed(3)}`;
    const line = (turn) => `SPEAKER ${field(this.name)} 1 ${span(turn)} <NA> <NA> ${field(turn.speaker)} <NA> <NA>\n`;
    return this.turns().map(line).join("");
  }

  toCsv() {
    // A spreadsheet would run a name that begins like a formula.
    const cell = (text) => `"${text.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
    const line = ({ start, end, speaker }) => `${start.toFixed(3)},${end.toFixed(3)},${cell(speaker)}\r\n`;
    return `\ufeffstart,end,speaker\r\n${this.turns().map(line).join("")}`;
  }

  toJson() {
    return `${JSON.stringify({ recording: this.name, duration: this.finalUntil, turns: this.turns() }, null, 1)}\n`;
  }

  #speaker(label) {
    if (!this.speakers.has(label)) {
      const colour = this.#colours++ % COLOURS;
      this.speakers.set(label, { label, name: usualName(label), colour, turns: [], seconds: 0 });
    }
    return this.speakers.get(label);
  }

  #forget(label) {
    if (this.speakers.get(label).colour === (this.#colours - 1) % COLOURS) this.#colours--;
    this.speakers.delete(label);
  }

  #merge(label, heirLabel) {
    const gone = this.speakers.get(label);
    if (!gone || label === heirLabel) return;
    const heir = this.#speaker(heirLabel);
    const turns = [...heir.turns, ...gone.turns].sort((a, b) => a.start - b.start);
    heir.turns = [];
    for (const turn of turns) {
      const last = heir.turns.at(-1);
      if (last?.end >= turn.start) last.end = Math.max(last.end, turn.end);
      else heir.turns.push(turn);
    }
    heir.seconds = heir.turns.reduce((sum, turn) => sum + turn.end - turn.start, 0);
    if (heir.name === usualName(heirLabel) && gone.name !== usualName(label)) heir.name = gone.name;
    this.#forget(label);
  }
}

export function usualName(label) {
  return label.replace(/^speaker(\d+)$/, "Speaker $1");
}

export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}
