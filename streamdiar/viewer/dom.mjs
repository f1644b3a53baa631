// @ts-check
// Markup is only ever our own literal text. Names and words reach the page through `setText`.

const ICONS = {
  play: '<path d="M8 5.5v13l11-6.5z" fill="currentColor"/>',
  pause: '<path d="M8.5 6v12M15.5 6v12" stroke-width="3.5"/>',
  undo: '<path d="M9 14 4 9l5-5M4 9h10.5a5.5 5.5 0 0 1 0 11H11"/>',
  redo: '<path d="m15 14 5-5-5-5M20 9H9.5a5.5 5.5 0 0 0 0 11H13"/>',
  download: '<path d="M12 4v11m-5-4 5 5 5-5M5 20h14"/>',
  plus: '<path d="M12 6v12M6 12h12"/>',
  minus: '<path d="M6 12h12"/>',
  fit: '<path d="M4 6v12M20 6v12M10 9l-3 3 3 3m4-6 3 3-3 3"/>',
  up: '<path d="m7 14 5-5 5 5"/>',
  down: '<path d="m7 10 5 5 5-5"/>',
  split: '<path d="M12 3v18M8 8H3v8h5m8-8h5v8h-5"/>',
  check: '<path d="m5 13 4.5 4.5L19 7"/>',
  next: '<path d="M4 12h12m-4-5 5 5-5 5m8-11v12"/>',
  help: '<circle cx="12" cy="12" r="10"/><path d="M9.3 9.3a2.7 2.7 0 1 1 4 2.4c-.8.5-1.3 1-1.3 1.8m0 3.5v.01"/>',
};

/** @param {keyof typeof ICONS} name */
export const icon = (name) => `<svg viewBox="0 0 24 24" aria-hidden="true">${ICONS[name]}</svg>`;

/** A button that shows only an icon. @param {string} action @param {keyof typeof ICONS} name @param {string} label */
export const iconButton = (action, name, label) =>
  `<button type="button" class="quiet" data-action="${action}" aria-label="${label}" title="${label}">${icon(name)}</button>`;

/** @param {string} markup */
export function elementOf(markup) {
  const template = document.createElement("template");
  template.innerHTML = markup;
  return /** @type {HTMLElement} */ (document.adoptNode(template.content).firstElementChild);
}

/**
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} root @param {string} selector @param {new () => T} [kind]
 */
export function find(root, selector, kind) {
  const element = root.querySelector(selector);
  if (!(element instanceof (kind ?? HTMLElement))) throw new TypeError(`the page lacks ${selector}`);
  return /** @type {T} */ (element);
}

/** Unchanged text is left alone, or a screen reader would announce it again. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Unlike `disabled`, this leaves the focus where it is. @param {ParentNode} root @param {Record<string, unknown>} actions */
export function enable(root, actions) {
  for (const [action, isEnabled] of Object.entries(actions)) {
    find(root, `[data-action="${action}"]`).ariaDisabled = isEnabled ? null : "true";
  }
}

/** Give a parent this many children, keeping those that it has. @param {Element} parent @param {number} count @param {HTMLElement} model */
export function childrenOf(parent, count, model) {
  for (let have = parent.childElementCount; have !== count; have += Math.sign(count - have)) {
    if (have < count) parent.append(model.cloneNode(true));
    else parent.lastElementChild?.remove();
  }
  return /** @type {HTMLElement[]} */ ([...parent.children]);
}

/** @param {string} name @param {Blob} content */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A function that asks for `render` in the next frame, once however often it is called. @param {() => void} render */
export function oncePerFrame(render) {
  let frame = 0;
  return () => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      render();
    });
  };
}
