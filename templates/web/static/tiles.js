// Draws one tile of the map: land, the forecast's colours, borders and marks.
import { WORLD, overlaps } from "./shapes.js";

export const STATION_RADIUS = 9;
const MARK_MARGIN = 24;

function hatching(context) {
  const stripes = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  const pen = stripes.getContext("2d");
  pen.strokeStyle = "rgba(30, 30, 30, 0.55)";
  pen.stroke(new Path2D("M0 8L8 0M-1 1L1-1M7 9L9 7"));
  return context.createPattern(stripes, "repeat");
}

function drawArrow(context, [x, y], direction, size) {
  context.beginPath();
  context.moveTo(x, y - direction * size);
  context.lineTo(x + size, y + direction * size * 0.8);
  context.lineTo(x - size, y + direction * size * 0.8);
  context.closePath();
  [context.fillStyle, context.strokeStyle] = direction > 0 ? ["#000", "#fff"] : ["#fff", "#000"];
  context.lineWidth = size > 3 ? 1 : 0.5;
  context.fill();
  context.stroke();
}

export function drawTile(canvas, { x, y, z }, countries, series) {
  const context = canvas.getContext("2d");
  const style = getComputedStyle(document.documentElement);
  const [scale, density] = [2 ** z, canvas.width / WORLD];
  const [left, top] = [(x * WORLD) / scale, (y * WORLD) / scale];
  const view = [left, top, left + WORLD / scale, top + WORLD / scale];
  const inPixels = ([east, south], turn = 0) => [(east + turn - left) * scale, (south - top) * scale];
  const onPlane = (path) => {
    const moved = new Path2D();
    moved.addPath(path, new DOMMatrix([scale, 0, 0, scale, -left * scale, -top * scale]));
    return moved;
  };
  context.scale(density, density);
  const stripes = hatching(context);
  const paint = (path, { colour, hatched }) => {
    for (const fill of hatched ? [colour, stripes] : [colour]) {
      context.fillStyle = fill;
      context.fill(path);
    }
  };

  const inView = countries.filter(({ box }) => overlaps(box, view)).map(({ code, path }) => ({ code, path: onPlane(path) }));
  const land = new Path2D();
  inView.forEach(({ path }) => land.addPath(path));
  paint(land, { colour: style.getPropertyValue("--land") });

  const margin = MARK_MARGIN / scale;
  const near = [-WORLD, 0, WORLD].flatMap((turn) => {
    const around = [view[0] - margin - turn, view[1] - margin, view[2] + margin - turn, view[3] + margin];
    return series.filter(({ box }) => overlaps(box, around)).map((one) => ({ ...one, turn }));
  });
  context.save();
  context.clip(land);
  for (const cell of near.filter(({ kind }) => kind === "cell")) {
    const [[x0, y0], [x1, y1]] = [cell.box.slice(0, 2), cell.box.slice(2)].map((corner) => inPixels(corner, cell.turn).map(Math.round));
    paint(new Path2D(`M${x0} ${y0}H${x1}V${y1}H${x0}Z`), cell);
  }
  context.restore();
  for (const one of series.filter(({ kind }) => kind === "country")) {
    inView.filter(({ code }) => code === one.code).forEach(({ path }) => paint(path, one));
  }
  context.strokeStyle = style.getPropertyValue("--border");
  context.lineWidth = z < 4 ? 0.5 : 0.9;
  context.stroke(land);

  const mark = (one) => {
    const centre = inPixels(one.centre, one.turn);
    const size = one.kind === "cell" ? Math.min((one.box[2] - one.box[0]) * scale * 0.27, 7) : 5;
    if (one.kind === "station" || one.island) {
      const disc = new Path2D(); // an island is too small to show its colour
      disc.arc(...centre, one.island ? 1.5 * size : STATION_RADIUS, 0, 2 * Math.PI);
      paint(disc, one);
      Object.assign(context, { strokeStyle: "#333", lineWidth: one.island ? 0.4 : 1 }).stroke(disc);
    }
    if (one.arrow && size > 1.2) drawArrow(context, centre, one.arrow, size);
  };
  // A region covers the marks of its cells.
  near.filter(({ kind }) => kind === "cell").forEach(mark);
  const regions = near.filter(({ kind, turn }) => kind === "region" && !turn).map((one) => [onPlane(one.path), one]);
  regions.forEach(([path, one]) => paint(path, one));
  regions.forEach(([path]) => Object.assign(context, { strokeStyle: "#333", lineWidth: 0.9 }).stroke(path));
  near.filter(({ kind }) => kind !== "cell").forEach(mark);
}
