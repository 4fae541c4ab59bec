// Keeps controls from changing under the pointer or the focus while figures come in.

let pointer = null; // where the mouse is
let displaced = false; // an update put another button under it, and it has not moved since

document.addEventListener("pointermove", ({ clientX: x, clientY: y, pointerType }) => {
  if (pointer?.x === x && pointer?.y === y) return;
  pointer = pointerType === "touch" ? null : { x, y };
  displaced = false;
});
document.addEventListener("pointerout", ({ relatedTarget }) => {
  if (!relatedTarget) pointer = null;
});

const pointedElement = () => pointer && document.elementFromPoint(pointer.x, pointer.y);
const pointedButton = () => pointedElement()?.closest("button");

/** Runs an update. If that moves the button under the pointer, as a new notice does, the page scrolls along. */
export function keepingAim(update) {
  const aimed = pointedButton();
  const top = aimed?.getBoundingClientRect().top;
  update();
  if (aimed?.isConnected) scrollBy(0, aimed.getBoundingClientRect().top - top);
  if (aimed && pointedButton() !== aimed) displaced = true;
}

/** Reports, once, that a click may have hit another button than it was aimed at. */
export function missedAim(click) {
  const missed = displaced && click.detail > 0; // a key press has a detail of 0
  displaced = false;
  return missed;
}

const inUse = (element) => element.contains(pointedElement()) || element.querySelector(":focus-visible") !== null;

/**
 * Returns a function that orders the rows of a list. While the pointer or the keyboard is in the element,
 * rows keep their places: new ones join at the end, and those that have ended stay, marked as gone.
 */
export function steadyOrder(element, keyOf) {
  const mostRows = 120;
  let shown = [];
  return (items, { afresh = false } = {}) => {
    const fresh = new Map(items.map((item) => [keyOf(item), { ...item, key: keyOf(item), gone: false }]));
    const kept = !afresh && inUse(element) ? shown.map((row) => [row.key, { ...row, gone: true }]) : [];
    shown = [...new Map([...kept, ...fresh]).values()].slice(0, Math.max(mostRows, items.length));
    return shown;
  };
}

export const rowAttributes = (row) => ({ "data-key": row.key, "data-gone": row.gone });
