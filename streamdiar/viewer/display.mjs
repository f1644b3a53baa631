// @ts-check
// Times, numbers and speakers as people see them.

const COLOURS = [
  ...["#3b7bf0", "#e8770e", "#14a07f", "#cf55b8", "#b59500", "#e5484d", "#1aa3c4", "#8b6be8", "#b0764c", "#6fa32a"],
  ...["#5a63b8", "#e58a70", "#3d8068", "#e286c0", "#8a7d3b", "#b8405f", "#6aaed6", "#a052a8", "#cf9f5c", "#7f93a8"],
];

/** @param {number} lane */
export const colourOf = (lane) => COLOURS[lane % COLOURS.length];

/** @param {number} number */
export const twoDigits = (number) => String(number).padStart(2, "0");

/** As in 1:02:03 or 2:03. @param {number} seconds */
export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(rest)}`;
}

/** As in 4.2 s or 2:03. @param {number} seconds */
export const lasting = (seconds) => (seconds < 59.95 ? `${seconds.toFixed(1)} s` : clock(Math.round(seconds)));

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** With a space for each run of white space and control characters. @param {string} text */
export const oneLine = (text) =>
  text
    .toWellFormed()
    .replace(/[\p{Cc} \u2028\u2029]+/gu, " ")
    .trim();

/** @param {number} number @param {number} least @param {number} most */
export const clamp = (number, least, most) => Math.max(least, Math.min(number, most));
