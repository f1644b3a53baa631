// @ts-check
// The keyboard: which key does what, and the help that lists them.

import { elementOf } from "./dom.mjs";

/** Each group has its keys as people write them, what they do, and the action of each `KeyboardEvent.key`. */
const SHORTCUTS = /** @type {const} */ ([
  ["Space", "Play or pause", { " ": "toggle" }],
  ["← →", "Back or on by 5 s", { ArrowLeft: "back", ArrowRight: "forward" }],
  ["Shift+← →", "Back or on by 0.1 s", { "Shift+ArrowLeft": "nudgeBack", "Shift+ArrowRight": "nudgeForward" }],
  ["↑ ↓", "Previous or next turn; in the transcript, line", { ArrowUp: "previous", ArrowDown: "next" }],
  ["N Shift+N", "Next or previous unsure turn", { n: "nextUnsure", "Shift+n": "previousUnsure" }],
  ["R", "Play the selection again", { r: "replay" }],
  ["1 … 9", "Give it to that speaker", {}],
  ["G", "Give it to another or a new speaker", { g: "choose" }],
  ["C", "Confirm its label", { c: "confirm" }],
  ["S", "Split the turn at the playhead", { s: "split" }],
  ["Ctrl+Z Ctrl+Y", "Undo or redo", { "Ctrl+z": "undo", "Ctrl+y": "redo", "Ctrl+Shift+z": "redo" }],
  ["+ − 0", "Zoom in, zoom out, show all", { "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit" }],
  ["/", "Search the transcript", { "/": "search" }],
  ["Ctrl+S", "Save the report", { "Ctrl+s": "save" }],
  ["?", "This help", { "?": "help" }],
]);

const ACTIONS = new Map(SHORTCUTS.flatMap(([, , actions]) => Object.entries(actions)));

/** The action that a key stands for, or the digit. Null if the key belongs to what has the focus. @param {KeyboardEvent} event */
export function actionOf({ key: typed, code, ctrlKey, metaKey, shiftKey, altKey, target }) {
  const key = /^(?!\p{Script=Latin})\p{L}$/u.test(typed) ? code.replace("Key", "") : typed; // as on a Greek keyboard
  const within = (/** @type {string} */ selector) => target instanceof Element && target.closest(selector);
  const isLetter = /^[a-z]$/i.test(key);
  const shift = shiftKey && (isLetter || key.length > 1) ? "Shift+" : ""; // many layouts need Shift for a digit or a sign
  const name = `${ctrlKey || metaKey ? "Ctrl+" : ""}${shift}${isLetter ? key.toLowerCase() : key}`;
  if (altKey || within("dialog, [popover]")) return null;
  if (name !== "Ctrl+s" && within("select, input:not([type=range])")) return null;
  if (key === " " && within("button:not([tabindex])")) return null;
  return ACTIONS.get(name) ?? (/^[1-9]$/.test(name) ? name : null);
}

export function helpDialog() {
  const keysOf = (/** @type {string} */ keys) => keys.replace(/[^ …]+/g, "<kbd>$&</kbd>");
  const dialog = elementOf(`
    <dialog class="help" closedby="any" aria-labelledby="help-heading">
      <h3 id="help-heading">Check and correct</h3>
      <p>Click to play from there. Pale turns are those that the engine is unsure of. Type over a name to change it;
        two speakers with one name become one. Drag the waveform to place the playhead, and a lane to scroll.
        Pinch, or hold Ctrl and turn the wheel, to zoom.</p>
      <dl>${SHORTCUTS.map(([keys, meaning]) => `<dt>${keysOf(keys)}</dt><dd>${meaning}</dd>`).join("")}</dl>
      <form method="dialog"><button>Close</button></form>
    </dialog>`);
  return /** @type {HTMLDialogElement} */ (dialog);
}
