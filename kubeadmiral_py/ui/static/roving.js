// The picture is one stop for the Tab key, however many clusters it has. The arrow keys move within it.

const tilesOf = (picture) => [...picture.querySelectorAll(".tile")];
const stopOf = (picture) => picture.querySelector('.tile[tabindex="0"]');

// Keeps the stop on the same tile while `redraw` changes the picture.
export function keepTabStop(picture, redraw) {
  const before = stopOf(picture);
  redraw();
  const stop = before?.isConnected ? before : tilesOf(picture)[0];
  if (stop) stop.tabIndex = 0;
}

// The nearest tile below (1) or above (-1), keeping to the column if it can.
function beyond(tiles, from, direction) {
  const origin = from.getBoundingClientRect();
  let best = from, least = Infinity;
  for (const tile of tiles) {
    const { top, left } = tile.getBoundingClientRect(), ahead = (top - origin.top) * direction;
    const distance = ahead + 3 * Math.abs(left - origin.left);
    if (ahead > 1 && distance < least) [best, least] = [tile, distance];
  }
  return best;
}

const MOVES = {
  ArrowLeft: (tiles, from) => tiles[tiles.indexOf(from) - 1],
  ArrowRight: (tiles, from) => tiles[tiles.indexOf(from) + 1],
  ArrowUp: (tiles, from) => beyond(tiles, from, -1),
  ArrowDown: (tiles, from) => beyond(tiles, from, 1),
  Home: (tiles) => tiles[0],
  End: (tiles) => tiles.at(-1),
};

export function rove(picture) {
  picture.addEventListener("focusin", ({ target }) => {
    stopOf(picture)?.setAttribute("tabindex", -1);
    target.tabIndex = 0;
  });
  picture.addEventListener("keydown", (event) => {
    if (!(event.key in MOVES) || event.altKey || event.metaKey) return; // with those, an arrow is Back or Forward
    event.preventDefault();
    MOVES[event.key](tilesOf(picture), event.target)?.focus();
  });
}
